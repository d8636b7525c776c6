#include "core/plan/update.hpp"

#include "core/ir/ops/update.hpp"
#include "core/ir/step_state.hpp"

namespace convoy::plan {

Executable compile_update(const runtime::Device& device, const DeviceParameters& parameters,
                          const OptimizerState& optimizer, const runtime::Buffer& step_state,
                          config::OnNonFinite on_non_finite) {
  if (parameters.storage_type == base::DType::f64) throw base::RunError("the optimizer needs f32 master weights");
  ir::Graph graph;
  ExternalBuffers buffers;
  const auto value_of = [&](const runtime::Buffer& buffer) {
    if (!buffer) return ir::no_value;
    const ir::ValueId id = graph.add({base::DType::u8, static_cast<int64_t>(buffer.size()), ir::Storage::external});
    return buffers.emplace(id, buffer).first->first;
  };
  graph.state = value_of(step_state);
  const ir::ValueId tiles = value_of(optimizer.tiles), partials = value_of(optimizer.partials),
                    progress = value_of(optimizer.progress);

  const ParameterLayout& layout = parameters.layout;
  std::vector<ir::UpdateBucket> buckets;
  for (size_t i = 0; i + 1 < optimizer.first_tiles.size(); ++i) {
    buckets.push_back({layout.buckets[i].count, optimizer.first_tiles[i], optimizer.first_tiles[i + 1], tiles,
                       value_of(parameters.buckets[i].gradient), partials, progress});
    graph.ops.emplace_back(ir::MeasureGradients{buckets.back(), optimizer.others.before}, "optimizer");
  }
  graph.first_backward_op = graph.ops.size();

  const int32_t all_partials = optimizer.others.before + optimizer.first_tiles.back() + optimizer.others.after;
  for (size_t i = 0; i < buckets.size(); ++i) {
    const auto slot = [&](size_t index) {
      return index < optimizer.slots.size() ? value_of(optimizer.slots[index].buckets[i]) : ir::no_value;
    };
    graph.ops.emplace_back(ir::ApplyGradients{buckets[i],
                                              optimizer.spec,
                                              on_non_finite,
                                              all_partials,
                                              value_of(parameters.buckets[i].master),
                                              value_of(parameters.buckets[i].bf16_copy),
                                              {slot(0), slot(1)},
                                              buckets[layout.totals.bucket].gradients,
                                              layout.totals.offset,
                                              i + 1 == buckets.size() ? value_of(optimizer.outcomes) : ir::no_value},
                           "optimizer");
  }
  return Executable::compile(graph, device, {}, {.deterministic = true}, buffers);
}

}  // namespace convoy::plan
