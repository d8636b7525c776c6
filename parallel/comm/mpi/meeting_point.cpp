#include "parallel/comm/mpi/meeting_point.hpp"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <climits>

#include "parallel/comm/clock.hpp"

namespace convoy::parallel::mpi {
namespace {

// std::atomic::wait has no time limit and does not reach across processes.
void sleep_while_equal(const std::atomic<uint32_t>& word, uint32_t value) {
  constexpr timespec longest{.tv_nsec = 20'000'000};
  syscall(SYS_futex, &word, FUTEX_WAIT, value, &longest, nullptr, 0);
}

void wake_sleepers(const std::atomic<uint32_t>& word) {
  syscall(SYS_futex, &word, FUTEX_WAKE, INT_MAX, nullptr, nullptr, 0);
}

}  // namespace

void MeetingPoint::meet(Liveness& liveness) {
  const uint32_t held = meetings_held_;
  if (++arrived_ == ranks_) {
    arrived_ = 0;
    ++meetings_held_;
    wake_sleepers(meetings_held_);
  }
  const Stopwatch waited;
  const auto pause = [&] {
    if (waited.seconds() < spinning_seconds) return std::this_thread::yield();
    sleep_while_equal(meetings_held_, held);
  };
  liveness.wait_until([&] { return meetings_held_ != held; }, pause);
}

}  // namespace convoy::parallel::mpi
