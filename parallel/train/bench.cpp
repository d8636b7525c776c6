#include "parallel/train/bench.hpp"

#include <fmt/core.h>

#include <utility>

#include "parallel/comm/bytes.hpp"
#include "parallel/step/step_loop.hpp"

namespace convoy::parallel {
namespace {

constexpr double warm_up_seconds = 0.2, default_seconds = 2;
constexpr int profiled_steps = 7;

// Seconds for each step, on the slowest rank.
double time_steps(JobContext& job, StepLoop& loop, const Replicas& replicas, int steps) {
  const std::function<ControlFlags()> no_flags = [] { return ControlFlags{}; };
  const Stopwatch watch;
  for (int step = 0; step < steps; ++step) loop.take_step(no_flags);
  loop.drain();
  replicas.settle();
  return largest_of_ranks(*job.communicator, watch.seconds()) / steps;
}

plan::Profile profile_steps(JobContext& job, StepLoop& loop, const TrainStep& train_step) {
  const Stage& first = train_step.replicas().all.front().front();
  train_step.turn_on_timeline();
  std::vector<plan::LaunchRecord>& recorded = *job.timeline.launches(first.queue);
  std::vector<std::vector<plan::LaunchRecord>> steps;
  for (int step = 0; step < profiled_steps; ++step) {
    loop.take_step([] { return ControlFlags{}; });
    steps.push_back(std::exchange(recorded, {}));
  }
  loop.drain();
  train_step.replicas().settle();
  job.timeline.turn_off();
  const bool with_matrix_units = job.experiment.train.kernels != config::KernelSet::portable;
  return plan::make_profile(steps, plan::find_ceilings(first.device, first.parameters.storage_type, with_matrix_units));
}

// On a queue of its own, since one that keeps times launches more slowly and would lower the figure.
std::map<std::string, double> reference_shares_of(const TrainStep& train_step) {
  std::vector<std::pair<runtime::Device, plan::Executable>> stages;
  for (const Stage& stage : train_step.replicas().all.front()) {
    stages.emplace_back(stage.device, train_step.plan(0).stage(static_cast<int>(stages.size())));
  }
  return plan::reference_shares(stages);
}

}  // namespace

BenchReport run_bench(JobContext& job, PlanCache& plans, const std::shared_ptr<const data::Dataset>& data,
                      std::optional<int> steps, plan::Profile* profile) {
  const int64_t batch_size = job.experiment.train.batch_size, samples = data->info().samples;
  if (steps.value_or(1) < 1) throw base::InputError("the number of steps to time must be at least 1");
  if (samples < batch_size) {
    throw base::InputError(
        fmt::format("train.batch_size: only full batches are timed, and data.train has {} samples, not {}; lower it, "
                    "or use more data",
                    samples, batch_size));
  }
  TrainStep& train_step = plans.train_step({plans.report().micro_batch}, {batch_size});
  job.in_step_with_others([&] {
    const Watchdog::Watch watching = job.watch_building();
    train_step.attach(data, plans.training_feed_options(), DatasetLifetime::run);
  });
  // The update does the same work at any rate, and at 0 no timing can end in divergence.
  const StepLoop::Range range{
      {samples - samples % batch_size, batch_size}, 0, INT32_MAX, plans.updates, plans.loss_scale, [](int64_t) {
        return 0.0;
      }};
  StepLoop loop(job, train_step, range, [&](const StepReport&, const ir::StepOutcome& outcome) {
    plans.updates = outcome.updates;
    plans.loss_scale = outcome.loss_scale;
  });
  const Watchdog::Watch watching = job.watch("training");

  // Clocks, caches and the balance between devices take a while to settle.
  const int least_steps = job.experiment.parallel.balance ? 4 : 2;
  double seconds = time_steps(job, loop, plans.replicas(), least_steps);
  for (int count = 2 * least_steps; count * seconds < warm_up_seconds; count *= 2) {
    seconds = time_steps(job, loop, plans.replicas(), count);
  }
  seconds =
      time_steps(job, loop, plans.replicas(), steps.value_or(std::max(5, static_cast<int>(default_seconds / seconds))));
  if (profile != nullptr) *profile = profile_steps(job, loop, train_step);
  return {.images_per_second = static_cast<double>(batch_size) / seconds,
          .step_ms = 1000 * seconds,
          .device_bytes = largest_of_ranks(*job.communicator, train_step.device_bytes()),
          .launches_per_step = largest_of_ranks(*job.communicator, train_step.launch_count()),
          .reference_shares = reference_shares_of(train_step)};
}

}  // namespace convoy::parallel
