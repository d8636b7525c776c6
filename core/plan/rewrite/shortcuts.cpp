#include "core/plan/rewrite/shortcuts.hpp"

#include <algorithm>

#include "core/backends/window_defines.hpp"

namespace convoy::plan {
namespace {

using namespace ir;
using OpPlace = std::vector<Op>::iterator;

// The op from `first` that makes `value`, if it is a Kind and only the Add at `add` reads its result. Else `add`.
template <typename Kind>
OpPlace maker_for(OpPlace first, OpPlace add, ValueId value, const std::vector<int>& readers) {
  const auto makes_it = [&](const Op& op) { return op.as<Kind>() != nullptr && outputs_of(op).front() == value; };
  return readers[value] == 1 ? std::find_if(first, add, makes_it) : add;
}

PoolShape skipping_of(const ConvShape& shape) {
  return {PoolKind::average, shape.input, shape.output.with_channels(shape.input.channels), shape.window};
}

bool skips_pixels(const ConvShape& shape) {
  return !shape.is_pointwise() && shape.input.channels % 8 == 0 && backends::only_skips_pixels(skipping_of(shape));
}

// Returns the op that spreads the dense result over the old one.
Op make_dense(Graph& graph, Op& op) {
  auto& gradient = *op.as<ConvDataGradient>();
  const PoolShape skipping = skipping_of(gradient.shape);
  const PoolGradient spread{skipping, graph.add({graph.storage_type, skipping.output.count()}), no_value, gradient.dx};
  gradient.shape.input = skipping.output;
  gradient.shape.window = {};
  gradient.dx = spread.dy;
  return {spread, op.layer, op.layer_index};
}

}  // namespace

void keep_strided_gradients_dense(Graph& graph, const backends::Target& target) {
  const std::vector<int> readers = count_readers(graph);
  const auto shape_at = [](OpPlace op) { return op->as<ConvDataGradient>()->shape; };
  for (size_t at = graph.first_backward_op; at < graph.ops.size(); ++at) {
    const auto backward = graph.ops.begin() + static_cast<ptrdiff_t>(graph.first_backward_op);
    const auto place = graph.ops.begin() + static_cast<ptrdiff_t>(at);
    const auto* add = place->as<Add>();
    if (add == nullptr) continue;
    auto strided = maker_for<ConvDataGradient>(backward, place, add->a, readers);
    auto other = maker_for<ConvDataGradient>(backward, place, add->b, readers);
    if (strided == place || other == place) continue;
    if (!skips_pixels(shape_at(strided))) std::swap(strided, other);
    if (!skips_pixels(shape_at(strided)) || shape_at(other).input != shape_at(strided).input ||
        !runs_on_tensor_cores(target, graph.storage_type, shape_at(other))) {
      continue;
    }
    Op spread = make_dense(graph, *strided);
    std::rotate(other, other + 1, place);
    graph.ops.insert(place, std::move(spread));
    ++at;
  }
}

void normalize_shortcuts_late(Graph& graph) {
  const std::vector<int> readers = count_readers(graph);
  for (auto place = graph.ops.begin(); place != graph.ops.begin() + static_cast<ptrdiff_t>(graph.first_backward_op);
       ++place) {
    const auto* add = place->as<Add>();
    if (add == nullptr) continue;
    const auto [earlier, later] = std::minmax({maker_for<Normalize>(graph.ops.begin(), place, add->a, readers),
                                               maker_for<Normalize>(graph.ops.begin(), place, add->b, readers)});
    if (later + 1 == place) std::rotate(earlier, earlier + 1, later);
  }
}

}  // namespace convoy::plan
