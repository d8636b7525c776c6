#include "parallel/comm/host_sync.hpp"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <climits>

#include "parallel/comm/clock.hpp"
#include "parallel/comm/shared_memory.hpp"

namespace convoy::parallel {
namespace {

// Ranks count their arrivals, and wait for the generation to move on.
struct Counters {
  std::atomic<uint32_t> arrived, generation;
};

struct BarrierState {
  alignas(64) Counters ranks;
  alignas(64) Counters finished_tasks;
  alignas(64) std::atomic<size_t> claimed_tasks;
};

Counters& counters_in(const std::shared_ptr<std::byte>& memory) { return *reinterpret_cast<Counters*>(memory.get()); }
BarrierState& state_in(const std::shared_ptr<std::byte>& memory) {
  return *reinterpret_cast<BarrierState*>(memory.get());
}

// std::atomic::wait has no time limit and does not reach across processes.
void wait_for_generation(Communicator& ranks, const Counters& counters, uint32_t wanted) {
  const Stopwatch waited;
  uint32_t seen = 0;
  const auto pause = [&] {
    if (waited.seconds() < spinning_seconds) return std::this_thread::yield();
    constexpr timespec longest{.tv_nsec = 20'000'000};
    syscall(SYS_futex, &counters.generation, FUTEX_WAIT, seen, &longest, nullptr, 0);
  };
  ranks.wait_until([&] { return (seen = counters.generation) == wanted; }, pause);
}

void start_next_generation(Counters& counters) {
  ++counters.generation;
  syscall(SYS_futex, &counters.generation, FUTEX_WAKE, INT_MAX, nullptr, nullptr, 0);
}

}  // namespace

HostBarrier::HostBarrier(Communicator& host) : host_(host), memory_(SharedMemory(host, sizeof(BarrierState)).map()) {}

void HostBarrier::wait() {
  BarrierState& state = state_in(memory_);
  const uint32_t next = state.ranks.generation + 1;
  if (++state.ranks.arrived < static_cast<uint32_t>(host_.size())) return wait_for_generation(host_, state.ranks, next);
  state.ranks.arrived = state.finished_tasks.arrived = 0;
  state.claimed_tasks = 0;
  start_next_generation(state.ranks);
}

void HostBarrier::share(size_t tasks, const std::function<void(size_t task)>& run) {
  BarrierState& state = state_in(memory_);
  const uint32_t next = state.finished_tasks.generation + 1;
  wait();
  for (size_t task = state.claimed_tasks++; task < tasks; task = state.claimed_tasks++) {
    run(task);
    if (++state.finished_tasks.arrived == tasks) start_next_generation(state.finished_tasks);
  }
  if (tasks > 0) wait_for_generation(host_, state.finished_tasks, next);
}

HostMutex::HostMutex(std::shared_ptr<Communicator> ranks)
    : ranks_(std::move(ranks)), memory_(SharedMemory(*ranks_, sizeof(Counters)).map()) {}

// Each arrival takes a ticket, and the generation is the ticket whose turn it is.
void HostMutex::lock() { wait_for_generation(*ranks_, counters_in(memory_), counters_in(memory_).arrived++); }

void HostMutex::unlock() { start_next_generation(counters_in(memory_)); }

}  // namespace convoy::parallel
