#include "parallel/comm/watchdog.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ctime>
#include <utility>

namespace convoy::parallel {
namespace {

// Far above what the threads of a blocked process use.
constexpr double busy_share = 0.02;

double processor_seconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

}  // namespace

Watchdog::Watchdog(Communicator& communicator, double timeout)
    : communicator_(communicator), timeout_(timeout), ticker_([this] {
        const std::lock_guard lock(mutex_);
        if (innermost_ != nullptr) innermost_->tick();
      }) {}

Watchdog::Watch::Watch(Watchdog& watchdog, const char* activity, Evidence evidence, double least_timeout)
    : watchdog_(watchdog),
      activity_(activity),
      evidence_(evidence),
      timeout_(std::max(watchdog.timeout_, least_timeout)) {
  const std::lock_guard lock(watchdog_.mutex_);
  outer_ = std::exchange(watchdog_.innermost_, this);
}

Watchdog::Watch::~Watch() {
  const std::lock_guard lock(watchdog_.mutex_);
  watchdog_.innermost_ = outer_;
  if (outer_ != nullptr) outer_->still_seconds_ = -Ticker::seconds;
}

void Watchdog::Watch::tick() {
  const uint64_t beats = watchdog_.beats_;
  const double used = processor_seconds();
  const bool busy =
      evidence_ == Evidence::beats_or_processor_time && used - processor_seconds_seen_ > busy_share * timeout_;
  if (busy || beats != beats_seen_ || watchdog_.communicator_.is_waiting_for_others()) {
    beats_seen_ = beats;
    processor_seconds_seen_ = used;
    still_seconds_ = 0;
    return;
  }
  still_seconds_ += Ticker::seconds;
  if (still_seconds_ <= timeout_) return;
  still_seconds_ = 0;
  watchdog_.communicator_.give_up(
      fmt::format("{} has made no progress for {:g} s (parallel.timeout) while {}; a device or a file system may hang",
                  name_rank(watchdog_.communicator_.rank()), timeout_, activity_));
}

}  // namespace convoy::parallel
