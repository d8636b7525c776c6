#include "core/plan/rewrite/repeats.hpp"

#include <algorithm>

#include "core/ir/ops/batch_norm.hpp"
#include "core/ir/ops/channels.hpp"

namespace convoy::plan {
namespace {

using namespace ir;

struct Repeater {
  Graph& graph;
  RepeatedOps repeated;
  std::vector<Op> ops;

  void emit(Op op) {
    for (const Operand& operand : operands_of(op)) {
      if (!operand.written && repeated.contains(operand.id)) op.set_operand(operand, emit_copy(operand.id, op));
    }
    ops.push_back(std::move(op));
  }

  ValueId emit_copy(ValueId id, const Op& reader) {
    Op op = repeated.at(id);
    // Running statistics are updated once.
    if (auto* norm = repeated.at(id).as<Normalize>()) norm->mean_update = norm->variance_update = no_value;
    // A join is only a way for its reader to load.
    if (const auto* join = op.as<JoinChannels>()) op = Op(JoinChannels(*join), reader.layer, reader.layer_index);
    const ValueId fresh = graph.add(Value(graph.values[id]));
    for (const Operand& operand : operands_of(op)) {
      if (operand.id == id) op.set_operand(operand, fresh);
    }
    emit(std::move(op));
    return fresh;
  }
};

}  // namespace

void repeat_before_readers(Graph& graph,
                           const std::function<bool(const Op& op, const Op& next, const RepeatedOps&)>& repeats) {
  Repeater repeater{graph};
  size_t forward_ops = 0;
  for (size_t at = 0; at < graph.ops.size(); ++at) {
    const Op& op = graph.ops[at];
    if (repeats(op, graph.ops[std::min(at + 1, graph.ops.size() - 1)], repeater.repeated)) {
      repeater.repeated.emplace(outputs_of(op).front(), op);
    } else {
      repeater.emit(op);
    }
    if (at < graph.first_backward_op) forward_ops = repeater.ops.size();
  }
  graph.first_backward_op = forward_ops;
  graph.ops = std::move(repeater.ops);
}

}  // namespace convoy::plan
