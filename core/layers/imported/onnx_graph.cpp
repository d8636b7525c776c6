#include "core/layers/onnx_graph.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/layers/parts/context.hpp"

namespace convoy::layers {
namespace {

constexpr size_t most_nodes = 200'000;

}  // namespace

std::map<std::string, size_t> makers_in(const OnnxGraph& graph) {
  std::map<std::string, size_t> makers;
  for (size_t index = 0; index < graph.nodes.size(); ++index) {
    for (const std::string& name : graph.nodes[index].outputs) {
      const bool is_given = name == graph.input.name || graph.initializers.contains(name);
      if (name.empty() || (!is_given && makers.emplace(name, index).second)) continue;
      throw base::InputError(fmt::format("{}: it makes '{}', which exists already", node_label(graph, index), name));
    }
  }
  return makers;
}

int64_t checked_count(const std::vector<int64_t>& shape) {
  int64_t product = 1;
  for (const int64_t size : shape) {
    if (size < 0 || size > most_elements / product) {
      throw base::InputError(fmt::format("a shape of {} is outside the limits of 0 to {} values",
                                         base::format_shape(shape), most_elements));
    }
    product *= std::max<int64_t>(size, 1);
  }
  return std::ranges::count(shape, 0) > 0 ? 0 : product;
}

std::span<const std::string> value_inputs(const OnnxGraph::Node& node) {
  const size_t count = node.type == "Shape" || node.type == "Size" ? 0
                       : node.type == "CastLike"                   ? 1
                                                                   : node.inputs.size();
  return std::span(node.inputs).first(std::min(count, node.inputs.size()));
}

std::string node_label(const OnnxGraph& graph, size_t index) {
  const OnnxGraph::Node& node = graph.nodes[index];
  return fmt::format("{}: node {} ({})", graph.origin, index, node.name.empty() ? node.type : node.name);
}

std::vector<size_t> needed_nodes(const OnnxGraph& graph) {
  base::require(graph.nodes.size() <= most_nodes, fmt::format("{}: it has {} nodes, above the limit of {}",
                                                              graph.origin, graph.nodes.size(), most_nodes));
  const std::map<std::string, size_t> makers = makers_in(graph);
  base::require(makers.contains(graph.output.name),
                fmt::format("{}: no node makes its output '{}'", graph.origin, graph.output.name));
  enum class Mark { unseen, open, done };
  std::vector<Mark> marks(graph.nodes.size());
  std::vector<size_t> order;
  bool file_is_sorted = true;
  // Each entry is a node and how many of its inputs have been seen to.
  for (std::vector<std::pair<size_t, size_t>> stack{{makers.at(graph.output.name), 0}}; !stack.empty();) {
    const size_t index = stack.back().first, position = stack.back().second++;
    const std::vector<std::string>& inputs = graph.nodes[index].inputs;
    marks[index] = position < inputs.size() ? Mark::open : Mark::done;
    if (marks[index] == Mark::done) {
      order.push_back(index);
      stack.pop_back();
      continue;
    }
    const std::string& name = inputs[position];
    if (name.empty() || name == graph.input.name || graph.initializers.contains(name)) continue;
    const auto maker = makers.find(name);
    if (maker == makers.end() || marks[maker->second] == Mark::open) {
      throw base::InputError(fmt::format("{}: it reads '{}', which {}", node_label(graph, index), name,
                                         maker == makers.end() ? "nothing makes" : "depends on it in a cycle"));
    }
    file_is_sorted = file_is_sorted && maker->second < index;
    if (marks[maker->second] == Mark::unseen) stack.emplace_back(maker->second, 0);
  }
  if (file_is_sorted) std::ranges::sort(order);
  return order;
}

uint64_t structure_hash(const OnnxGraph& graph) {
  uint64_t hash = 0;
  for (const OnnxGraph::Node& node : graph.nodes) {
    hash = base::hash_bytes(node.type + " " + base::join(node.inputs, " "), hash);
  }
  return hash;
}

}  // namespace convoy::layers
