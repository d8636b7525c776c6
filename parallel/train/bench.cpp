#include "parallel/train/bench.hpp"

#include <fmt/core.h>

#include <utility>

#include "core/data/sources/memory.hpp"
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

plan::Ceilings ceilings_of(const JobContext& job, const Stage& stage) {
  const bool with_matrix_units = job.experiment.train.kernels != config::KernelSet::portable;
  return plan::find_ceilings(stage.device, stage.parameters.storage_type, with_matrix_units);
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
  return plan::make_profile(steps, ceilings_of(job, first));
}

// On a queue of its own, since one that keeps times launches more slowly and would lower the figure.
std::map<std::string, double> reference_shares_of(const Replica& replica, const ReplicaPlan& plan) {
  std::vector<std::pair<runtime::Device, plan::Executable>> stages;
  for (const Stage& stage : replica) {
    stages.emplace_back(stage.device, plan.stage(static_cast<int>(stages.size())));
  }
  return plan::reference_shares(stages);
}

void require_timeable(int64_t samples, int64_t batch_size, std::optional<int> steps) {
  if (steps.value_or(1) < 1) throw base::InputError("the number of steps to time must be at least 1");
  if (samples < batch_size) {
    throw base::InputError(
        fmt::format("train.batch_size: only full batches are timed, and data.train has {} samples, not {}; lower it, "
                    "or use more data",
                    samples, batch_size));
  }
}

// Clocks, caches and the balance between devices take a while to settle. `time` gives the seconds for each step.
double time_after_warm_up(const std::function<double(int)>& time, int least_steps, std::optional<int> steps) {
  double seconds = time(least_steps);
  for (int count = 2 * least_steps; count * seconds < warm_up_seconds; count *= 2) seconds = time(count);
  return time(steps.value_or(std::max(5, static_cast<int>(default_seconds / seconds))));
}

std::shared_ptr<const data::Dataset> batch_in_memory(const data::Dataset& data, int64_t samples) {
  const base::ImageShape shape = data.info().shape;
  const auto pixels = std::make_shared<std::vector<float>>(samples * shape.count());
  for (int64_t i = 0; i < samples; ++i)
    data.read_image(i, std::span(*pixels).subspan(i * shape.count(), shape.count()));
  return data::dataset_in_memory({.shape = shape, .images = *pixels, .owner = pixels});
}

// On the last inputs.
plan::Profile profile_passes(JobContext& job, const Stage& stage, const plan::Executable& plan) {
  const runtime::Queue queue = stage.device.make_queue(true);
  std::vector<std::vector<plan::LaunchRecord>> passes(profiled_steps);
  for (std::vector<plan::LaunchRecord>& pass : passes) plan.enqueue_all(queue, &pass);
  queue.finish();
  return plan::make_profile(passes, ceilings_of(job, stage));
}

}  // namespace

BenchReport run_bench(JobContext& job, PlanCache& plans, const std::shared_ptr<const data::Dataset>& data,
                      std::optional<int> steps, plan::Profile* profile) {
  const int64_t batch_size = job.experiment.train.batch_size, samples = data->info().samples;
  require_timeable(samples, batch_size, steps);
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

  const double seconds = time_after_warm_up([&](int count) { return time_steps(job, loop, plans.replicas(), count); },
                                            job.experiment.parallel.balance ? 4 : 2, steps);
  if (profile != nullptr) *profile = profile_steps(job, loop, train_step);
  return {.images_per_second = static_cast<double>(batch_size) / seconds,
          .step_ms = 1000 * seconds,
          .device_bytes = largest_of_ranks(*job.communicator, train_step.device_bytes()),
          .launches_per_step = largest_of_ranks(*job.communicator, train_step.launch_count()),
          .reference_shares = reference_shares_of(plans.replicas().all.front(), train_step.plan(0))};
}

BenchReport run_inference_bench(JobContext& job, PlanCache& plans, const data::Dataset& data,
                                const std::function<Evaluator&(const std::shared_ptr<const data::Dataset>&)>& attach,
                                std::optional<int> steps, plan::Profile* profile) {
  const int64_t batch_size = job.experiment.train.batch_size;
  require_timeable(data.info().samples, batch_size, steps);
  const auto batch = job.in_step_with_others([&] { return batch_in_memory(data, batch_size); });
  const auto time_calls = [&](int count) {
    const Stopwatch watch;
    for (int call = 0; call < count; ++call) {
      attach(batch).predict();
      plans.detach_data();
    }
    return largest_of_ranks(*job.communicator, watch.seconds()) / count;
  };
  time_calls(1);  // makes the plan
  const double seconds = time_after_warm_up(time_calls, 2, steps);

  const Evaluator& evaluator = attach(batch);
  const Replica& replica = plans.replicas().all.front();
  const Watchdog::Watch watching = job.watch("predicting");
  if (profile != nullptr) *profile = profile_passes(job, replica.front(), evaluator.plan().stage(0));
  size_t launches = evaluator.feed().launch_count();
  for (int stage = 0; stage < std::ssize(replica); ++stage) launches += evaluator.plan().stage(stage).launch_count();
  const int64_t turns = base::ceil_div(base::ceil_div(batch_size, evaluator.capacity()), job.topology.replicas());
  uint64_t bytes = evaluator.device_bytes() + evaluator.feed().device_bytes();
  for (const plan::DeviceParameters::Bucket& bucket : replica.front().parameters.buckets) {
    for (const runtime::Buffer& buffer : {bucket.master, bucket.rounded_copy, bucket.gradient}) bytes += buffer.size();
  }
  return {.images_per_second = static_cast<double>(batch_size) / seconds,
          .step_ms = 1000 * seconds,
          .device_bytes = largest_of_ranks(*job.communicator, bytes),
          .launches_per_step = largest_of_ranks(*job.communicator, turns * launches),
          .reference_shares = reference_shares_of(replica, evaluator.plan())};
}

}  // namespace convoy::parallel
