#pragma once

#include "launcher/job.hpp"
#include "launcher/run/folder.hpp"
#include "launcher/run/metrics.hpp"
#include "launcher/run/progress.hpp"
#include "launcher/run/stop_signals.hpp"
#include "parallel/train/trainer.hpp"

namespace convoy::launcher {

// What every rank does while it trains.
class SignalWatcher : public parallel::Observer {
 public:
  bool wants_stop() final { return stop_was_signalled(); }
};

// The first rank also writes the run folder and shows progress. Its arguments must outlive it.
class Recorder final : public SignalWatcher {
 public:
  Recorder(RunFolder& folder, const config::Experiment& experiment, const Workload& workload,
           const parallel::Trainer& trainer);

  void on_start(int64_t steps_done, int epochs_done, int64_t steps_per_epoch) override;
  void on_step(const parallel::StepReport& report) override;
  void on_epoch(const parallel::EpochReport& report) override;
  void on_end(parallel::FitResult result) const;

 private:
  void save_model(const char* name) const;
  void save_mistakes() const;
  void save_confusion(const parallel::EpochReport& report) const;

  RunFolder& folder_;
  const config::Experiment& experiment_;
  const Workload& workload_;
  const parallel::Trainer& trainer_;
  std::filesystem::path path_;
  std::optional<MetricsLog> metrics_;
  std::optional<Progress> progress_;
  std::optional<std::vector<parallel::SampleScore>> mistakes_;  // of the latest validation
  int64_t steps_done_ = 0;
};

}  // namespace convoy::launcher
