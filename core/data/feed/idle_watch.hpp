#pragma once

#include <algorithm>
#include <chrono>
#include <optional>

#include "core/runtime/device.hpp"

namespace convoy::data {

// Times how long a queue stands idle while its thread waits for something else. The thread runs ahead of the device, so
// only the end of such a wait may be lost time. If look() is never called, it costs nothing.
class IdleWatch {
 public:
  using Clock = std::chrono::steady_clock;

  explicit IdleWatch(const runtime::Queue& queue) : queue_(queue) {}

  double seconds() const {
    return idle_since_ ? std::chrono::duration<double>(Clock::now() - *idle_since_).count() : 0;
  }

  // Returns how long to wait before the next look.
  Clock::duration look() {
    if (!drained_.state) {
      began_ = Clock::now();
      drained_ = queue_.mark();
    }
    const Clock::time_point now = Clock::now();
    if (!idle_since_ && drained_.done()) idle_since_ = now;
    return std::max<Clock::duration>(std::chrono::microseconds(50), (now - began_) / 64);
  }

 private:
  const runtime::Queue& queue_;
  runtime::Event drained_;
  Clock::time_point began_;
  std::optional<Clock::time_point> idle_since_;
};

}  // namespace convoy::data
