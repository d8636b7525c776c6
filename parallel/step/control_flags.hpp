#pragma once

#include <functional>

#include "parallel/comm/clock.hpp"
#include "parallel/comm/communicator.hpp"
#include "parallel/comm/worker.hpp"

namespace convoy::parallel {

// Quicker steps may be under way several at a time, and a stop waits for them.
constexpr double slow_step_seconds = 0.1;

// What a rank asks of the whole job at the end of a step.
struct ControlFlags {
  bool stop = false, save = false;
};

// Tells every rank of the flags that any has raised, once in each step.
class FlagExchange {
 public:
  explicit FlagExchange(Communicator& ranks) : ranks_(ranks) {}

  // Collective. In quick steps the flags travel during `finish_step`, since the devices would otherwise wait for them.
  // In slow ones they are read after it, so that a stop comes a step sooner.
  ControlFlags around(const std::function<void()>& finish_step, const std::function<ControlFlags()>& my_flags);

 private:
  void exchange(ControlFlags mine);

  Communicator& ranks_;
  ControlFlags raised_;
  bool steps_are_quick_ = false;
  Stopwatch since_last_step_;
  Worker thread_;
};

}  // namespace convoy::parallel
