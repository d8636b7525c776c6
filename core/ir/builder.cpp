#include "core/ir/builder.hpp"

#include <fmt/core.h>

#include "core/base/error.hpp"

namespace convoy::ir {

base::DType type_of(const Operand& operand, const Graph& graph) {
  const Content content = operand.content;
  if (content == Content::labels) return base::DType::i32;
  if (content == Content::targets) return base::DType::f32;
  const bool stored = content == Content::activation || content == Content::saved || content == Content::weight;
  return stored ? graph.storage_type : graph.real_type();
}

Builder::Builder(Graph start, Mode how) : graph(std::move(start)), mode(how) {
  if (graph.samples < 1) {
    throw base::InputError(fmt::format("a micro-batch needs at least one sample, not {}", graph.samples));
  }
}

void Builder::enter(std::string layer, int layer_index) {
  layer_ = std::move(layer);
  layer_index_ = layer_index;
}

ValueId Builder::append(std::vector<Op>& ops, Op op, Storage storage) {
  for (const Operand& operand : operands_of(op)) {
    if (operand.id != new_value) continue;
    const base::DType type = type_of(operand, graph);
    op.set_operand(operand, operand.samples > 0 ? per_sample(type, operand.per_sample, storage)
                                                : graph.add({type, operand.count, storage}));
  }
  op.layer = layer_;
  op.layer_index = layer_index_;
  const std::vector<ValueId> results = outputs_of(ops.emplace_back(std::move(op)));
  return results.empty() ? no_value : results.front();
}

ValueId Builder::per_sample(base::DType type, int64_t count, Storage storage) {
  // Far above any device's memory, and far enough below 2^63 that sums of sizes in bytes cannot overflow.
  constexpr int64_t most_values = int64_t{1} << 44;
  if (count > most_values / graph.samples) {
    throw base::InputError(
        fmt::format("{} samples of {} values each fit no device; lower train.micro_batch", graph.samples, count));
  }
  return graph.add({type, count * graph.samples, storage});
}

ValueId Builder::reals(int64_t count, Storage storage) { return graph.add({graph.real_type(), count, storage}); }

ValueId Builder::gradient(int parameter) {
  if (parameter != no_parameter && graph.parameters[parameter].frozen) return no_value;
  return view_of(parameter, Storage::gradient, graph.real_type());
}

ValueId Builder::view_of(int parameter, Storage storage, base::DType type) {
  if (parameter == no_parameter) return no_value;
  const auto [view, is_new] = views_.try_emplace({parameter, storage});
  if (is_new) {
    const Parameter& declared = graph.parameters[parameter];
    const bool has_sample_count = storage == Storage::gradient && declared.role == ParameterRole::running_statistic;
    view->second = graph.add({type, declared.count() + (has_sample_count ? 1 : 0), storage, parameter});
  }
  return view->second;
}

}  // namespace convoy::ir
