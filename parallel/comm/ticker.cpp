#include "parallel/comm/ticker.hpp"

namespace convoy::parallel {

Ticker::Ticker(std::function<void()> tick)
    : thread_([this, tick = std::move(tick)] {
        std::unique_lock lock(mutex_);
        while (!ended_.wait_for(lock, std::chrono::duration<double>(seconds), [this] { return ending_; })) tick();
      }) {}

Ticker::~Ticker() {
  {
    const std::lock_guard lock(mutex_);
    ending_ = true;
  }
  ended_.notify_one();
  thread_.join();
}

}  // namespace convoy::parallel
