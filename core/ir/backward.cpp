#include "core/ir/backward.hpp"

#include <algorithm>

#include "core/ir/ops/add.hpp"
#include "core/ir/ops/view.hpp"

namespace convoy::ir {
namespace {

bool is_trainable(const Graph& graph, const Value& value) {
  if (value.parameter < 0) return false;
  const Parameter& parameter = graph.parameters[value.parameter];
  return !parameter.frozen && parameter.role != ParameterRole::running_statistic;
}

// As the op that makes it sees it, so that a kernel which fuses the sum sees one shape throughout.
Extent extent_of(const Graph& graph, ValueId value, int maker) {
  for (const Operand& operand : maker < 0 ? Operands{} : operands_of(graph.ops[maker])) {
    if (operand.id == value && operand.samples > 0) return operand.extent;
  }
  return {.samples = graph.samples, .channels = static_cast<int>(graph.values[value].count / graph.samples)};
}

}  // namespace

Backward::Backward(Builder& onto, const std::vector<ValueId>& inputs)
    : builder(onto), makers_(onto.graph.values.size(), -1), awaited_(makers_.size()), sums_(makers_.size(), no_value) {
  const Graph& graph = builder.graph;
  for (const Value& value : graph.values) differentiable_.push_back(is_trainable(graph, value));
  for (const ValueId input : inputs) differentiable_[input] = true;
  for (int op = 0; op < std::ssize(graph.ops); ++op) {
    const bool passes_on = std::ranges::any_of(inputs_of(graph.ops[op]), [&](ValueId x) { return needs(x); });
    for (const ValueId y : outputs_of(graph.ops[op])) {
      makers_[y] = op;
      differentiable_[y] = passes_on;
    }
  }
}

void Backward::run(ValueId y, ValueId dy) {
  count_readers_up_to(y);
  give(y, dy);
  while (!given_.empty()) {
    const auto [x, dx] = given_.back();
    given_.pop_back();
    add_to_sum(x, dx);
    if (--awaited_[x] == 0 && makers_[x] >= 0) apply_rule(makers_[x], sums_[x]);
  }
}

// Ops whose results never reach `y` give no gradient, so they are not waited for.
void Backward::count_readers_up_to(ValueId y) {
  awaited_[y] = 1;
  for (int op = makers_[y]; op >= 0; --op) {
    const Operands operands = operands_of(builder.graph.ops[op]);
    const auto is_awaited = [&](const Operand& operand) { return operand.written && awaited_[operand.id] > 0; };
    if (std::ranges::none_of(operands, is_awaited)) continue;
    for (const Operand& operand : operands) {
      if (!operand.written && operand.content == Content::activation && needs(operand.id)) ++awaited_[operand.id];
    }
  }
}

void Backward::add_to_sum(ValueId x, ValueId dx) {
  sums_[x] = sums_[x] == no_value ? dx : builder.apply(Add{extent_of(builder.graph, x, makers_[x]), sums_[x], dx});
}

void Backward::apply_rule(int op, ValueId dy) {
  // A copy, since the rule appends to the list that holds the op. It may change the op to save what it needs.
  Op forward = builder.graph.ops[op];
  builder.enter(forward.layer, forward.layer_index);
  const auto earlier = std::ssize(given_);
  forward.backward(*this, dy);
  std::reverse(given_.begin() + earlier, given_.end());
  // A spread parameter's way ends at once. Taken later, it would keep its gradient alive and part other ops.
  std::stable_partition(given_.begin() + earlier, given_.end(), [&](const auto& given) {
    const auto* spread =
        makers_[given.first] < 0 ? nullptr : builder.graph.ops[makers_[given.first]].template as<Gather>();
    return spread == nullptr || !spread->shape.shared;
  });
  builder.graph.ops[op] = std::move(forward);
}

void Backward::give(ValueId x, ValueId dx) {
  if (needs(x)) given_.emplace_back(x, dx);
}

void Backward::give(ValueId x, Op op) {
  if (needs(x)) give(x, builder.apply(std::move(op)));
}

ValueId Backward::gradient_of(ValueId parameter) {
  return parameter == no_value ? no_value : builder.gradient(builder.graph.values[parameter].parameter);
}

}  // namespace convoy::ir
