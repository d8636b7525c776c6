#include "parallel/replica/memory_check.hpp"

#include <fmt/core.h>

#include <bit>

#include "core/base/text.hpp"
#include "core/plan/optimizer/update.hpp"

namespace convoy::parallel {
namespace {

struct Demand {
  uint64_t needed = 0;
  const AssignedDevice* assigned = nullptr;

  int64_t spare() const { return static_cast<int64_t>(assigned->bytes - needed); }
};

uint64_t gradient_bytes(const plan::ParameterLayout& layout) {
  uint64_t bytes = 0;
  for (const auto& bucket : layout.buckets) bytes += bucket.frozen ? 0 : bucket.count * sizeof(float);
  return bytes;
}

// Arrays of the gradients' size: the optimizer's state, and sums that wait for later micro-batches.
int training_arrays(const JobContext& job, int64_t batch_size, int micro_batch) {
  const config::Experiment& experiment = job.experiment;
  const int state = static_cast<int>(ir::slot_names(experiment.optimizer).size());
  const int sharers = experiment.parallel.balance ? 1 : job.topology.replicas();
  const auto run = static_cast<uint64_t>(base::ceil_div(base::ceil_div(batch_size, micro_batch), sharers));
  if (run <= 1) return state;
  return state + (experiment.train.deterministic ? 2 * static_cast<int>(std::bit_width(run - 1)) : 1);
}

// Compressed gradients, and at most what a transport between NVIDIA GPUs stages on each.
uint64_t allreduce_bytes(const JobContext& job, const runtime::Abilities& device, uint64_t gradients) {
  const config::ParallelSpec& parallel = job.experiment.parallel;
  if (job.topology.replicas() == 1) return 0;
  constexpr uint64_t most_staged = 264 << 20;
  const bool may_stage = runtime::is_nvidia(device) && parallel.transport != config::Transport::host;
  return (parallel.compression == config::Compression::bf16 ? gradients / 2 : 0) + (may_stage ? most_staged : 0);
}

Demand fullest_device(JobContext& job, const Replicas& replicas, int micro_batch, const MemoryUse& use) {
  const layers::GraphOptions options = job.graph_options(std::min(micro_batch, use.training_limit), replicas.precision);
  std::vector<StagedGraph> graphs;
  if (use.batch_size > 0) {
    graphs.push_back(split_graph(layers::training_graph(job.network, job.experiment.loss, options), replicas.cuts));
  }
  if (use.infers) {
    const layers::GraphOptions inference =
        job.graph_options(std::min(micro_batch, use.inference_limit), replicas.precision);
    graphs.push_back(
        split_graph(layers::inference_graph(job.network, inference, job.experiment.loss.type), replicas.cuts));
  }
  Demand fullest;
  for (const auto& devices : job.topology.devices) {
    for (int stage = 0; stage < std::ssize(devices); ++stage) {
      const plan::ParameterLayout& layout = replicas.all.front()[stage].parameters.layout;
      Demand demand{parameter_bytes(job, layout, options.storage_type), &devices[stage]};
      if (use.batch_size > 0) {
        demand.needed += gradient_bytes(layout) * training_arrays(job, use.batch_size, options.samples) +
                         plan::update_bytes(layout.parameters, job.experiment.optimizer) +
                         allreduce_bytes(job, devices[stage].device.abilities(), gradient_bytes(layout));
      } else if (replicas.has_optimizer()) {
        demand.needed += replicas.all.front()[stage].optimizer->device_bytes;
      }
      for (const StagedGraph& graph : graphs) {
        demand.needed +=
            mailbox_bytes(graph, stage) +
            plan::planned_bytes(graph.graphs[stage], devices[stage].device.abilities(), job.plan_options());
      }
      if (fullest.assigned == nullptr || demand.spare() < fullest.spare()) fullest = demand;
    }
  }
  return fullest;
}

std::string shortage(const Demand& demand) {
  const runtime::Abilities& device = demand.assigned->device.abilities();
  return fmt::format("the model needs {} and the device ({}) has {}{}", base::format_bytes(demand.needed), device.name,
                     base::format_bytes(demand.assigned->bytes),
                     demand.assigned->bytes < device.global_bytes ? " for each of its users" : "");
}

void require_allocatable(const plan::ParameterLayout& layout, const runtime::Abilities& device) {
  for (size_t index = 0; index < layout.parameters.size(); ++index) {
    const uint64_t bytes = layout.buckets[layout.places[index].bucket].count * sizeof(float);
    if (bytes <= device.max_allocation) continue;
    throw base::InputError(
        fmt::format("tensor '{}' {} needs {}, and the largest buffer on {} is {}; make its layer smaller",
                    layout.parameters[index].name, base::format_shape(layout.parameters[index].shape),
                    base::format_bytes(bytes), device.name, base::format_bytes(device.max_allocation)));
  }
}

constexpr const char* no_micro_batch_helps =
    "no train.micro_batch would fit; spread it over more devices with parallel.pipeline_stages, or make it smaller";

}  // namespace

uint64_t parameter_bytes(const JobContext& job, const plan::ParameterLayout& layout, base::DType storage_type) {
  const size_t each = sizeof(float) + (base::has_16_bits(storage_type) ? base::size_of(storage_type) : 0);
  uint64_t bytes = gradient_bytes(layout);
  for (const auto& bucket : layout.buckets)
    bytes += bucket.count * each * (job.experiment.train.ema && !bucket.frozen ? 2 : 1);
  return bytes;
}

void require_room_for_parameters(const JobContext& job, const std::vector<plan::ParameterLayout>& layouts,
                                 base::DType storage_type) {
  for (const auto& devices : job.topology.devices) {
    for (size_t stage = 0; stage < devices.size(); ++stage) {
      require_allocatable(layouts[stage], devices[stage].device.abilities());
      const Demand demand{parameter_bytes(job, layouts[stage], storage_type), &devices[stage]};
      if (demand.spare() >= 0) continue;
      throw base::InputError(fmt::format("for its parameters alone {}; {}", shortage(demand), no_micro_batch_helps));
    }
  }
}

uint64_t require_room(JobContext& job, const Replicas& replicas, int micro_batch, const MemoryUse& use) {
  const Demand demand = fullest_device(job, replicas, micro_batch, use);
  if (demand.spare() >= 0) return demand.spare();
  int fits = 0, too_large = micro_batch;
  while (fits + 1 < too_large) {
    const int middle = (fits + too_large) / 2;
    (fullest_device(job, replicas, middle, use).spare() >= 0 ? fits : too_large) = middle;
  }
  throw base::InputError(shortage(demand) + "; " +
                         (fits > 0 ? fmt::format("train.micro_batch: {} would fit", fits) : no_micro_batch_helps));
}

}  // namespace convoy::parallel
