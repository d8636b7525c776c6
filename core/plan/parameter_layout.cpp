#include "core/plan/parameter_layout.hpp"

#include <algorithm>
#include <numeric>

#include "core/ir/step_state.hpp"

namespace convoy::plan {
namespace {

constexpr size_t never = SIZE_MAX;

// By parameter: the last op that writes its gradient.
std::vector<size_t> finishing_ops(const ir::Graph& graph) {
  std::vector<size_t> finished(graph.parameters.size(), never);
  for (size_t index = 0; index < graph.ops.size(); ++index) {
    for (const ir::ValueId id : outputs_of(graph.ops[index])) {
      if (graph.values[id].storage == ir::Storage::gradient) finished[graph.values[id].parameter] = index;
    }
  }
  return finished;
}

// `bytes_left` counts this array and the trained ones after it.
bool starts_a_bucket(uint64_t bytes_before, uint64_t bytes, uint64_t bytes_left, const LayoutLimits& limits) {
  if (bytes_before + bytes > limits.max_allocation) return true;
  // A tiny bucket, such as the norm between two large filters, would cost as many waits and launches as a full one.
  if (bytes_before < limits.bucket_bytes / 8) return false;
  // Nothing hides the last bucket's allreduce, so it is a small one.
  const uint64_t last_bytes = limits.bucket_bytes / 3;
  return bytes_before + bytes > limits.bucket_bytes ||
         (bytes_left <= last_bytes && bytes_left >= last_bytes / 8 && bytes_before > last_bytes);
}

ParameterLayout::Place append(ParameterLayout& layout, int64_t count, bool frozen, int64_t count_left,
                              const LayoutLimits& limits) {
  const int64_t room = base::round_up(count, layout.alignment);
  auto& buckets = layout.buckets;
  if (buckets.empty() || buckets.back().frozen != frozen ||
      starts_a_bucket(buckets.back().count * sizeof(float), room * sizeof(float), count_left * sizeof(float), limits)) {
    buckets.push_back({.frozen = frozen});
  }
  const ParameterLayout::Place place{static_cast<int>(buckets.size() - 1), buckets.back().count};
  buckets.back().count += room;
  return place;
}

}  // namespace

ParameterLayout lay_out_parameters(const ir::Graph& graph, const LayoutLimits& limits) {
  ParameterLayout layout{.parameters = graph.parameters};
  // The rounded copies share the offsets, and have the smallest elements.
  layout.alignment = std::max<int64_t>(layout.alignment, limits.alignment_bytes / base::size_of(base::DType::bf16));
  layout.places.resize(graph.parameters.size());

  const std::vector<size_t> finished = finishing_ops(graph);
  std::vector<size_t> order(finished.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](size_t a, size_t b) { return finished[a] < finished[b]; });
  int64_t trained_left = 0;
  for (const size_t index : order) trained_left += finished[index] == never ? 0 : graph.parameters[index].count();
  const auto append_all = [&](bool frozen) {
    for (const size_t index : order) {
      if ((finished[index] == never) != frozen) continue;
      const ir::Parameter& parameter = graph.parameters[index];
      const int64_t extra = parameter.role == ir::ParameterRole::running_statistic ? 1 : 0;
      layout.places[index] = append(layout, parameter.count() + extra, frozen, trained_left, limits);
      if (!frozen) trained_left -= parameter.count();
    }
  };

  append_all(false);
  const auto is_totals = [](const ir::Value& value) { return value.storage == ir::Storage::totals; };
  if (!layout.buckets.empty() || std::any_of(graph.values.begin(), graph.values.end(), is_totals)) {
    layout.totals = append(layout, ir::total_count, false, 0, limits);
  }
  append_all(true);
  return layout;
}

std::map<ir::ValueId, int> final_gradients(const ir::Graph& graph, const ParameterLayout& layout) {
  std::map<ir::ValueId, int> uses, buckets;
  for (const ir::Op& op : graph.ops) {
    for (const ir::Operand& operand : operands_of(op)) {
      if (graph.values[operand.id].storage == ir::Storage::gradient) ++uses[operand.id];
    }
  }
  for (const auto& [id, count] : uses) {
    if (count == 1) buckets[id] = layout.buckets.empty() ? 0 : layout.places[graph.values[id].parameter].bucket;
  }
  return buckets;
}

}  // namespace convoy::plan
