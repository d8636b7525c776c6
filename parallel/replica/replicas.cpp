#include "parallel/replica/replicas.hpp"

#include "parallel/replica/memory_check.hpp"
#include "parallel/replica/stage_cuts.hpp"

namespace convoy::parallel {
namespace {

plan::LayoutLimits layout_limits(const JobContext& job) {
  // A lone replica has nothing to overlap, and fewer buckets are fewer launches.
  double bytes = static_cast<double>(plan::LayoutLimits{}.bucket_bytes);
  if (job.topology.replicas() > 1) bytes = std::min(bytes, job.experiment.parallel.bucket_mb * (1 << 20));
  return {static_cast<uint64_t>(bytes), job.topology.sub_buffer_alignment, job.topology.max_allocation};
}

plan::FlatArrays flatten_slot(const plan::ParameterLayout& layout, const std::string& slot,
                              const base::NamedTensors& state) {
  base::NamedTensors tensors;
  for (const ir::Parameter& parameter : layout.parameters) {
    const auto found = state.find(slot + "/" + parameter.name);
    tensors[parameter.name] =
        found != state.end() ? found->second : base::HostTensor{parameter.shape, std::vector<float>(parameter.count())};
  }
  return plan::flatten(layout, tensors);
}

void upload_unaveraged(const Stage& stage, const base::NamedTensors& state) {
  base::NamedTensors weights = plan::download_weights(stage.queue, stage.parameters);
  for (auto& [name, tensor] : weights) {
    if (const auto found = state.find(unaveraged_slot + ("/" + name)); found != state.end()) tensor = found->second;
  }
  plan::upload_weights(stage.queue, stage.parameters, weights);
}

}  // namespace

Replicas::Replicas(JobContext& job, config::Precision precision_, const base::NamedTensors& weights)
    : precision(precision_), profiled(needs_profiling(job.experiment)) {
  const layers::GraphOptions options =
      job.graph_options(job.settle_micro_batch(job.experiment.train.batch_size), precision);
  const ir::Graph graph = layers::training_graph(job.network, job.experiment.loss, options);
  for (const ir::Op& op : graph.ops) has_batch_statistics |= op.as<ir::Moments>() != nullptr;
  parameters = graph.parameters;
  cuts = choose_cuts(graph, job.experiment.parallel.pipeline_stages);
  std::vector<plan::ParameterLayout> layouts;
  for (const ir::Graph& part : split_graph(graph, cuts).graphs) {
    layouts.push_back(plan::lay_out_parameters(part, layout_limits(job)));
  }
  require_room_for_parameters(job, layouts, options.storage_type);
  for (const auto& devices : job.topology.devices) {
    Replica& replica = all.emplace_back();
    for (const AssignedDevice& assigned : devices) {
      replica.push_back({assigned.device, assigned.device.make_queue(profiled),
                         plan::allocate_parameters(assigned.device, layouts[replica.size()], options.storage_type)});
      Stage& stage = replica.back();
      if (job.experiment.train.ema) stage.average = plan::allocate_average(stage.device, stage.parameters);
    }
  }
  upload(weights);
}

void Replicas::upload(const base::NamedTensors& weights) const {
  for (const Replica& replica : all) {
    for (const Stage& stage : replica) {
      plan::upload_weights(stage.queue, stage.parameters, weights);
      if (stage.average) plan::upload_weights(stage.queue, *stage.average, weights);
    }
  }
}

base::NamedTensors Replicas::weights() const {
  base::NamedTensors tensors;
  for (const Stage& stage : all.front()) tensors.merge(plan::download_weights(stage.queue, stage.model()));
  return tensors;
}

std::array<float, ir::total_count> Replicas::totals() const {
  const Stage& stage = all.front().front();
  const plan::ParameterLayout::Place place = stage.parameters.layout.totals;
  std::array<float, ir::total_count> values{};
  stage.queue.read_and_wait(stage.parameters.buckets[place.bucket].gradient, place.offset * sizeof(float),
                            std::as_writable_bytes(std::span(values)));
  return values;
}

float Replicas::loss_factor() const {
  float factor = 1;
  if (precision != config::Precision::fp16) return factor;
  const Stage& stage = all.front().front();
  stage.queue.read_and_wait(stage.optimizer->loss_factor(), 0, std::as_writable_bytes(std::span(&factor, 1)));
  return factor;
}

base::NamedTensors Replicas::gradients(float loss_factor) const {
  base::NamedTensors tensors;
  for (const Stage& stage : all.front()) {
    tensors.merge(plan::download_gradients(stage.queue, stage.parameters));
    for (const ir::Parameter& parameter : stage.parameters.layout.parameters) {
      if (parameter.role == ir::ParameterRole::running_statistic) tensors.erase(parameter.name);
    }
  }
  // The update has yet to finish a weighted mean.
  const std::array<float, ir::total_count> sums = totals();
  const float to_mean = sums[ir::total_weight] > 0 ? sums[ir::total_samples] / sums[ir::total_weight] : 1;
  for (auto& entry : tensors) {
    for (float& value : entry.second.values) value *= to_mean / loss_factor;
  }
  return tensors;
}

void Replicas::start_optimizer(const config::OptimizerSpec& spec) {
  for (Replica& replica : all) {
    int32_t all_partials = 0, before = 0;
    for (const Stage& stage : replica) all_partials += shared_partials(stage.parameters.layout);
    for (Stage& stage : replica) {
      const plan::ParameterLayout& layout = stage.parameters.layout;
      const int32_t after = replica.size() == 1 ? 0 : all_partials - before - plan::partial_count(layout);
      if (!stage.optimizer) {
        plan::clear_gradients(stage.queue, stage.parameters);
        stage.optimizer.emplace(stage.device, layout, spec, parameters, plan::OtherPartials{before, after});
      }
      before += shared_partials(layout);
    }
  }
}

void Replicas::upload_optimizer(const base::NamedTensors& state) const {
  for (const Replica& replica : all) {
    for (const Stage& stage : replica) {
      if (stage.average) upload_unaveraged(stage, state);
      for (const plan::OptimizerState::Slot& slot : stage.optimizer->slots) {
        const plan::FlatArrays arrays = flatten_slot(stage.parameters.layout, slot.name, state);
        for (size_t i = 0; i < slot.buckets.size(); ++i) {
          stage.queue.write_and_wait(slot.buckets[i], 0, std::as_bytes(std::span(arrays[i])));
        }
      }
    }
  }
}

void Replicas::restart_optimizer(int32_t updates, const ir::LossScale& loss_scale) const {
  for (const Replica& replica : all) {
    for (const Stage& stage : replica) stage.optimizer->restart_from(stage.queue, updates, loss_scale);
  }
}

void Replicas::enter_epoch(int epoch, std::span<const int32_t> missed_updates) const {
  for (const Replica& replica : all) {
    for (const Stage& stage : replica) stage.optimizer->enter_epoch(stage.queue, epoch, missed_updates);
  }
}

void Replicas::settle() const noexcept {
  for (const Replica& replica : all) {
    for (const Stage& stage : replica) parallel::settle(stage.queue);
  }
}

int32_t shared_partials(const plan::ParameterLayout& layout) {
  return static_cast<int32_t>(base::round_up(plan::partial_count(layout), layout.alignment));
}

bool needs_profiling(const config::Experiment& experiment) {
  return experiment.train.trace || experiment.parallel.balance;
}

void settle(const runtime::Queue& queue) noexcept {
  try {
    queue.finish();
  } catch (const base::RunError&) {
    // The failure is already on its way to the caller.
  }
}

}  // namespace convoy::parallel
