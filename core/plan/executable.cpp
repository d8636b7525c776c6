#include "core/plan/executable.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/backends/binding.hpp"
#include "core/base/text.hpp"
#include "core/ir/ops/custom.hpp"
#include "core/ir/step_state.hpp"
#include "core/plan/hoisting.hpp"
#include "core/plan/host_values.hpp"
#include "core/plan/merging.hpp"
#include "core/plan/overlap.hpp"
#include "core/plan/placement.hpp"
#include "core/plan/vetting.hpp"

namespace convoy::plan {
namespace {

runtime::Buffer parameter_buffer(const DeviceParameters& parameters, const ir::Value& value) {
  const ParameterLayout& layout = parameters.layout;
  const auto place = value.storage == ir::Storage::totals ? layout.totals : layout.places.at(value.parameter);
  const DeviceParameters::Bucket& bucket = parameters.buckets.at(place.bucket);
  const bool is_gradient = value.storage == ir::Storage::gradient || value.storage == ir::Storage::totals;
  const runtime::Buffer& whole = is_gradient                     ? bucket.gradient
                                 : base::has_16_bits(value.type) ? bucket.rounded_copy
                                                                 : bucket.master;
  return whole ? whole.slice(place.offset * base::size_of(value.type), value.bytes()) : whole;
}

void require_allocatable(const Placement& placement, const runtime::Abilities& device) {
  for (const uint64_t bytes : placement.buffer_bytes) {
    if (bytes <= device.max_allocation) continue;
    throw base::InputError(
        fmt::format("one tensor needs {}, and the largest buffer on {} is {}; lower train.micro_batch",
                    base::format_bytes(bytes), device.name, base::format_bytes(device.max_allocation)));
  }
}

bool is_float(base::DType type) { return type != base::DType::u8 && type != base::DType::i32; }

}  // namespace

struct Executable::State {
  ir::Graph graph;
  Selection selection;
  Segments cuts;
  std::vector<runtime::Buffer> values;
  std::vector<std::vector<BoundLaunch>> launches;  // by choice
  std::vector<runtime::Kernel> hoisted;
  std::unique_ptr<OverlappingQueue> overlapping;
  uint64_t device_bytes = 0;

  void bind(const backends::Sites& sites, const runtime::Device& device, const DeviceParameters& parameters,
            bool separate_buffers);
  void bind_choice(const backends::Site& site, const Choice& choice, const std::vector<runtime::Kernel>& kernels);
  void enqueue(const runtime::Queue& queue, size_t first, size_t end, std::vector<LaunchRecord>* records) const;
  void show_outputs(const runtime::Queue& queue, const backends::OpRange& range, const ir::Recipe& recipe, int live,
                    const Inspector& inspect) const;
};

void Executable::State::bind(const backends::Sites& sites, const runtime::Device& device,
                             const DeviceParameters& parameters, bool separate_buffers) {
  const Placement placement = place(graph, selection, device.abilities(), separate_buffers);
  require_allocatable(placement, device.abilities());
  std::vector<runtime::Buffer> buffers;
  for (const uint64_t bytes : placement.buffer_bytes) buffers.push_back(device.allocate(bytes));
  const auto buffer_at = [&](const Spot& spot) { return buffers[spot.buffer].slice(spot.offset, spot.bytes); };

  const runtime::Queue queue = device.make_queue();
  for (size_t id = 0; id < values.size(); ++id) {
    const ir::Value& value = graph.values[id];
    if (placement.values[id]) {
      values[id] = buffer_at(*placement.values[id]);
    } else if (value.storage != ir::Storage::temporary && value.storage != ir::Storage::external) {
      values[id] = parameters.buckets.empty() ? device.allocate(value.bytes()) : parameter_buffer(parameters, value);
    }
    if (value.storage == ir::Storage::kept) queue.fill(values[id], 0);
  }
  const runtime::Buffer counters = backends::allocate_counters(device, queue);
  queue.finish();

  size_t workspace = 0;
  for (const Choice& choice : selection)
    workspace = std::max(workspace, backends::workspace_bytes(device, choice.recipe));
  device_bytes = placement.bytes() + workspace;
  backends::RecipeMemory memory{.value = [&](ir::ValueId id) { return values[id]; }, .counters = counters};
  if (workspace > 0) memory.workspace = device.allocate(workspace);
  for (size_t index = 0; index < selection.size(); ++index) {
    memory.scratch.clear();
    for (const Spot& spot : placement.scratch[index]) memory.scratch.push_back(buffer_at(spot));
    const Choice& choice = selection[index];
    bind_choice(sites.at(choice.range), choice, backends::bind_recipe(device, choice.recipe, memory));
  }
}

void Executable::State::bind_choice(const backends::Site& site, const Choice& choice,
                                    const std::vector<runtime::Kernel>& kernels) {
  std::vector<BoundLaunch>& bound = launches.emplace_back();
  const std::set<size_t> packing = hoisted_from(graph, choice.recipe).launches;
  for (size_t i = 0; i < kernels.size(); ++i) {
    if (!choice.range.prepare && packing.contains(i)) {
      hoisted.push_back(kernels[i]);
      continue;
    }
    LaunchRecord record{site.ops.front().layer, std::string(choice.variant->name),
                        backends::kernel_name(choice.recipe, i)};
    if (bound.empty()) {
      const backends::Work work = backends::work_of(site);
      record.work = describe(site);
      record.flops = work.flops;
      record.bytes = work.bytes;
    }
    bound.push_back({kernels[i], record});
  }
}

void Executable::State::enqueue(const runtime::Queue& queue, size_t first, size_t end,
                                std::vector<LaunchRecord>* records) const {
  for (size_t choice = first; choice < end; ++choice) {
    if (records == nullptr) {
      overlapping->enqueue(queue, choice, launches[choice]);
      continue;
    }
    for (const BoundLaunch& launch : launches[choice]) launch.enqueue(queue, records);
  }
}

void Executable::State::show_outputs(const runtime::Queue& queue, const backends::OpRange& range,
                                     const ir::Recipe& recipe, int live, const Inspector& inspect) const {
  const std::vector<ir::ValueId> named = backends::values_named_by(recipe);
  for (const ir::Op& op : backends::ops_in(graph, range)) {
    for (const ir::Operand& operand : ir::operands_of(op)) {
      const ir::Value& value = graph.values[operand.id];
      if (!operand.written || !is_float(value.type) || std::count(named.begin(), named.end(), operand.id) == 0)
        continue;
      // A custom op does not state its layout, but its temporaries are all laid out by sample.
      const bool by_sample = operand.samples > 0 || (op.as<ir::Custom>() && value.parameter < 0 && graph.samples > 0);
      const int64_t count = by_sample ? value.count / std::max(operand.samples, graph.samples) * live : value.count;
      inspect(op, operand.id, read_as<float>(queue, values[operand.id], value.type, std::min(count, value.count)));
    }
  }
}

Executable Executable::compile(const ir::Graph& graph, const runtime::Device& device,
                               const DeviceParameters& parameters, const PlanOptions& options,
                               const ExternalBuffers& external) {
  const backends::Target target = target_of(device.abilities(), options);
  const auto state = std::make_shared<State>();
  state->graph = rewritten(graph, target, options);
  const backends::Sites sites(state->graph, target);
  state->selection = select_vetted(sites, device, options);
  plan_overlaps(sites, options, parameters.layout, state->selection);
  if (options.fuse) merge_jobs(state->graph, parameters.layout, state->selection);
  state->overlapping = std::make_unique<OverlappingQueue>(device, state->selection);
  state->cuts = cut_into_segments(state->graph, state->selection, parameters.layout);
  state->values.resize(state->graph.values.size());
  for (const auto& [id, buffer] : external) state->values[id] = buffer;
  state->bind(sites, device, parameters, options.separate_buffers);
  Executable executable;
  executable.state_ = state;
  return executable;
}

const ir::Graph& Executable::graph() const { return state_->graph; }

const std::vector<Segment>& Executable::segments() const { return state_->cuts.segments; }

runtime::Buffer Executable::buffer(ir::ValueId value) const {
  return value == ir::no_value ? runtime::Buffer{} : state_->values.at(value);
}

uint64_t Executable::device_bytes() const { return state_->device_bytes; }

size_t Executable::launch_count() const {
  size_t count = 0;
  for (size_t i = state_->cuts.starts.front(); i < state_->launches.size(); ++i) count += state_->launches[i].size();
  return count;
}

std::string Executable::choices() const { return describe(state_->graph, state_->selection); }

void Executable::enqueue_prepare(const runtime::Queue& queue) const {
  state_->enqueue(queue, 0, state_->cuts.starts.front(), nullptr);
  for (const runtime::Kernel& kernel : state_->hoisted) queue.launch(kernel);
}

void Executable::enqueue_segment(const runtime::Queue& queue, size_t segment,
                                 std::vector<LaunchRecord>* records) const {
  state_->enqueue(queue, state_->cuts.starts[segment], state_->cuts.starts[segment + 1], records);
}

void Executable::enqueue_all(const runtime::Queue& queue, std::vector<LaunchRecord>* records) const {
  state_->enqueue(queue, state_->cuts.starts.front(), state_->cuts.starts.back(), records);
}

void Executable::inspect_segment(const runtime::Queue& queue, size_t segment, const Inspector& inspect) const {
  ir::StepState step;
  queue.read_and_wait(buffer(graph().state), 0, std::as_writable_bytes(std::span(&step, 1)));
  for (size_t choice = state_->cuts.starts[segment]; choice < state_->cuts.starts[segment + 1]; ++choice) {
    for (const BoundLaunch& launch : state_->launches[choice]) queue.launch(launch.kernel);
    queue.finish();
    const Choice& done = state_->selection[choice];
    for (const size_t earlier : done.late_sums_of)
      state_->show_outputs(queue, state_->selection[earlier].range, done.recipe, step.live, inspect);
    state_->show_outputs(queue, done.range, done.recipe, step.live, inspect);
  }
}

}  // namespace convoy::plan
