#include "core/ir/graph.hpp"

#include <fmt/core.h>

#include "core/base/text.hpp"

namespace convoy::ir {
namespace {

std::string value_names(const Graph& graph, const std::vector<ValueId>& ids) {
  std::vector<std::string> names;
  for (const ValueId id : ids) {
    const Value& value = graph.values[id];
    const std::string prefix = value.storage == Storage::gradient ? "d:" : "";
    names.push_back(value.parameter >= 0 ? prefix + graph.parameters[value.parameter].name : fmt::format("%{}", id));
  }
  return base::join(names, ", ");
}

std::string line_of(const Graph& graph, const Op& op) {
  return fmt::format("  {} = {} ({}) in {}\n", value_names(graph, outputs_of(op)), describe(op),
                     value_names(graph, inputs_of(op)), op.layer);
}

}  // namespace

std::string describe(const Graph& graph) {
  std::string text = graph.prepare.empty() ? "" : "prepare:\n";
  for (const Op& op : graph.prepare) text += line_of(graph, op);
  text += "forward:\n";
  for (size_t i = 0; i < graph.ops.size(); ++i) {
    if (i == graph.first_backward_op) text += "backward:\n";
    text += line_of(graph, graph.ops[i]);
  }
  return text;
}

std::vector<int> count_readers(const Graph& graph) {
  std::vector<int> readers;
  for (const Value& value : graph.values) readers.push_back(value.storage == Storage::temporary ? 0 : 1000);
  for (const Op& op : graph.ops) {
    for (const ValueId input : inputs_of(op)) ++readers[input];
  }
  return readers;
}

Graph with_samples(Graph graph, int samples) {
  graph.samples = samples;
  for (Op& op : graph.ops) {
    op.set_samples(samples);
    for (const Operand& operand : operands_of(op)) {
      if (operand.samples == 0) continue;
      const int64_t count = samples * operand.per_sample;
      graph.values[operand.id].count = operand.content == Content::mask ? base::ceil_div(count, 8) : count;
    }
  }
  return graph;
}

}  // namespace convoy::ir
