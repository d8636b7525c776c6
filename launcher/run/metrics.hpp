#pragma once

#include "launcher/run/event_file.hpp"
#include "parallel/train/reports.hpp"

namespace convoy::launcher {

// A run's metrics.jsonl, and TensorBoard's copy with one event for each row.
class MetricsLog {
 public:
  // Drops what was logged after this point of the run, which will be logged again, and a torn last row.
  MetricsLog(const std::filesystem::path& folder, int64_t steps_done, int epochs_done);

  void add(const parallel::StepReport& report) const;
  void add(const parallel::EpochReport& report) const;

 private:
  AppendedFile rows_;
  EventFile events_;
};

}  // namespace convoy::launcher
