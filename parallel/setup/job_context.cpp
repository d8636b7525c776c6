#include "parallel/setup/job_context.hpp"

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/config/conflicts.hpp"
#include "parallel/setup/agreement.hpp"

namespace convoy::parallel {

using base::require;

JobContext::JobContext(config::Experiment experiment_, layers::Network network_,
                       std::shared_ptr<Communicator> communicator_, base::Log log_)
    : experiment(std::move(experiment_)),
      network(std::move(network_)),
      communicator(std::move(communicator_)),
      log(std::move(log_)),
      job_log(communicator->rank() == 0 ? log : base::Log{}),
      watchdog(*communicator, experiment.parallel.timeout) {
  const config::ParallelSpec& parallel = experiment.parallel;
  require(parallel.split >= 1, "parallel.split must be at least 1");
  require(parallel.pipeline_stages >= 1, "parallel.pipeline_stages must be at least 1");
  require(parallel.bucket_mb > 0, "parallel.bucket_mb must be above 0");
  require(parallel.timeout > 0, "parallel.timeout must be above 0");
  communicator->set_timeout(parallel.timeout);
  require_agreement(*communicator, job_settings(experiment, network));
  const Watchdog::Watch watching = watch_building();
  topology = place_replicas(parallel, *communicator, log);
}

void JobContext::require_consistent(const config::TrainSpec& train) const {
  require(train.batch_size >= 1, "train.batch_size must be at least 1");
  require(train.micro_batch.value_or(1) >= 1, "train.micro_batch must be at least 1");
  require(train.log_every >= 1, "train.log_every must be at least 1");
  require(train.checkpoint_every.value_or(1) >= 1, "train.checkpoint_every must be at least 1");
  config::refuse_conflicts(train, experiment.parallel);
  require(
      !train.deterministic || topology.device_kinds.size() == 1,
      fmt::format("train.deterministic needs devices of one kind, but this job has {}; choose with parallel.devices",
                  base::join(topology.device_kinds, " and ")));
}

config::Precision JobContext::settle_precision() const {
  if (experiment.train.precision != config::Precision::automatic) return experiment.train.precision;
  return topology.all_have_matrix_units ? config::Precision::bf16 : config::Precision::fp32;
}

int JobContext::settle_micro_batch(int batch_size) const {
  const int even_share = static_cast<int>(base::ceil_div(batch_size, topology.replicas()));
  return std::min(experiment.train.micro_batch.value_or(even_share), batch_size);
}

layers::GraphOptions JobContext::graph_options(int samples, config::Precision precision) const {
  return {.samples = samples,
          .storage_type = storage_type_of(precision),
          .sync_batch_norm = merges_statistics(),
          .test_flips = experiment.data.test_flips};
}

plan::PlanOptions JobContext::plan_options() {
  const config::TrainSpec& train = experiment.train;
  return {.conv_algorithm = train.conv_algorithm,
          .kernels = train.kernels,
          .deterministic = train.deterministic,
          .recompute = train.recompute,
          .fuse = !train.debug && !train.log_norms,
          .log = log,
          .on_progress = [this] { watchdog.beat(); }};
}

Watchdog::Watch JobContext::watch_building() {
  // A driver may compile in another process, or wait for another rank's turn at its cache, and neither shows here.
  constexpr double least_timeout = 300;
  return {watchdog, "setting up its devices and kernels", Watchdog::Evidence::beats_or_processor_time, least_timeout};
}

Watchdog::Watch JobContext::watch(const char* activity) {
  bool has_cpu = false;
  for (const auto& devices : topology.devices) {
    for (const AssignedDevice& assigned : devices)
      has_cpu |= assigned.device.abilities().kind == runtime::DeviceKind::cpu;
  }
  return {watchdog, activity, has_cpu ? Watchdog::Evidence::beats_or_processor_time : Watchdog::Evidence::beats};
}

}  // namespace convoy::parallel
