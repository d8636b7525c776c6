#include "core/layers/model.hpp"

#include <fnmatch.h>

#include <algorithm>

namespace convoy::layers {
namespace {

// Depth first through each node's inputs in their order, so that a node directly follows its last input and a kernel
// can fuse the two.
std::vector<int> execution_order(const Model& model, std::vector<int> roots) {
  std::vector<int> order;
  std::vector<bool> done(model.nodes.size());
  const auto is_pending = [&](const TensorInfo& x) { return x.node != model_input && !done[x.node]; };
  std::erase(roots, model_input);
  for (std::vector<int> stack(roots.rbegin(), roots.rend()); !stack.empty();) {
    const std::vector<TensorInfo>& inputs = model.nodes[stack.back()].inputs;
    if (const auto next = std::ranges::find_if(inputs, is_pending); next != inputs.end()) {
      stack.push_back(next->node);
      continue;
    }
    if (!done[stack.back()]) order.push_back(stack.back());
    done[stack.back()] = true;
    stack.pop_back();
  }
  return order;
}

std::vector<int> unread_nodes(const Model& model) {
  std::set<int> read;
  for (const Node& node : model.nodes) {
    for (const TensorInfo& x : node.inputs) read.insert(x.node);
  }
  std::vector<int> unread;
  for (int node = 0; node < std::ssize(model.nodes); ++node) {
    if (!read.contains(node)) unread.push_back(node);
  }
  return unread;
}

template <typename Result, typename Visit>
Result evaluate(const Model& model, const std::vector<int>& roots, const Result& input, int wanted,
                const Visit& visit) {
  std::map<int, Result> results{{model_input, input}};
  for (const int index : execution_order(model, roots)) {
    std::vector<Result> inputs;
    for (const TensorInfo& x : model.nodes[index].inputs) inputs.push_back(results.at(x.node));
    results[index] = visit(model.nodes[index], inputs);
  }
  return results.at(wanted);
}

}  // namespace

bool pattern_covers(const std::string& pattern, const std::string& name) {
  return fnmatch(pattern.c_str(), name.c_str(), FNM_NOESCAPE) == 0 ||
         fnmatch((pattern + ".*").c_str(), name.c_str(), FNM_NOESCAPE) == 0;
}

bool Model::is_frozen(const std::string& name) const {
  return std::ranges::any_of(freeze, [&](const std::string& pattern) { return pattern_covers(pattern, name); });
}

// A layer that nothing reads still runs, as it does in PyTorch, so that its running statistics move.
ValueId lower(const Model& model, ir::Builder& builder, const TensorInfo& wanted, const Node* left_out) {
  return evaluate(model, unread_nodes(model), builder.graph.images, wanted.node,
                  [&](const Node& node, const Values& x) {
                    builder.enter(node.layer);
                    return node.lower && &node != left_out ? node.lower(builder, x) : x.front();
                  });
}

std::string to_onnx(const Model& model, OnnxBuilder& onnx, const std::string& input) {
  return evaluate(model, {model.output.node}, input, model.output.node,
                  [&](const Node& node, const Names& x) { return node.to_onnx ? node.to_onnx(onnx, x) : x.front(); });
}

}  // namespace convoy::layers
