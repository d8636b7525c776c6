#pragma once

#include "parallel/step/train_step.hpp"

namespace convoy::parallel {

// Times each replica's first micro-batch of every step on its device, for parallel.balance.
class Balancer {
 public:
  Balancer(const JobContext& job, TrainStep& train_step);

  void start_timing(int replica);
  void stop_timing(int replica);
  // Collective. Now and then it gives the step the measured speeds, and says whether the assignment has changed.
  bool after_step();

 private:
  const JobContext& job_;
  TrainStep& train_step_;
  int64_t steps_ = 0;
  std::vector<std::vector<std::array<runtime::Event, 2>>> timings_;  // by replica
  std::vector<double> seconds_each_;                                 // 0 until a replica has had work
};

}  // namespace convoy::parallel
