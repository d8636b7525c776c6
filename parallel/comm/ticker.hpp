#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

namespace convoy::parallel {

// Calls a function on a thread of its own for as long as it lives. Counting ticks, not the clock, keeps a job that
// was suspended as a whole from looking stalled when it wakes.
class Ticker {
 public:
  static constexpr double seconds = 0.1;

  explicit Ticker(std::function<void()> tick);
  ~Ticker();

 private:
  std::mutex mutex_;
  std::condition_variable ended_;
  bool ending_ = false;
  std::thread thread_;
};

}  // namespace convoy::parallel
