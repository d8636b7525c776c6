#pragma once

#include <deque>

#include "core/ir/step_state.hpp"
#include "parallel/comm/clock.hpp"
#include "parallel/replica/replicas.hpp"

namespace convoy::parallel {

// Brings the steps' outcomes to the host, and thereby bounds how far the host runs ahead of the device: by a few
// milliseconds where steps are fast, by one step where they are not, and not at all where they are slow.
class OutcomeReader {
 public:
  using Handler = std::function<void(int64_t step, const ir::StepOutcome&)>;

  OutcomeReader(const Stage& stage, runtime::Buffer outcomes, int64_t steps_done, bool reads_every_step,
                Handler handler);
  ~OutcomeReader();

  // Call it when a step's update has been enqueued.
  void after_step();
  // Handles all steps so far.
  void drain();

 private:
  struct Read {
    int64_t last_step = 0;
    runtime::Event done;
    std::span<std::byte> slots;
  };

  void start_read();
  void collect(size_t reads_left);

  const runtime::Queue queue_;
  const runtime::Buffer outcomes_;
  const runtime::PinnedMemory memory_;  // for two reads
  const bool reads_every_step_;
  const Handler handler_;
  int64_t enqueued_, requested_, handled_;
  size_t reads_started_ = 0;
  std::deque<Read> reads_;
  double step_seconds_ = 1;
  Stopwatch since_collected_;
};

}  // namespace convoy::parallel
