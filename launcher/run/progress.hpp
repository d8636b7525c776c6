#pragma once

#include <chrono>

#include "parallel/train/reports.hpp"

namespace convoy::launcher {

// A bar on a terminal, or an occasional plain line in a log; and a line for each epoch in both.
class Progress {
 public:
  Progress(int epochs, int64_t steps_per_epoch, bool several_replicas);

  void show(const parallel::StepReport& report);
  void show(const parallel::EpochReport& report);

 private:
  using Clock = std::chrono::steady_clock;

  std::string status_line(const parallel::StepReport& report, Clock::time_point now) const;
  std::string speed_text(const parallel::EpochReport& report) const;

  int epochs_;
  int64_t steps_per_epoch_;
  bool several_replicas_, live_;
  // Speed is measured from the first reported step, which leaves out the building of kernels.
  Clock::time_point started_, last_shown_;
  int64_t first_step_ = 0, samples_ = 0;
  double recent_loss_ = 0;
  int recent_steps_ = 0;
};

}  // namespace convoy::launcher
