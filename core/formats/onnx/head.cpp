// Gives an imported model another number of outputs.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/base/error.hpp"
#include "core/base/random.hpp"
#include "core/base/text.hpp"
#include "core/formats/onnx/import.hpp"
#include "core/layers/onnx_graph.hpp"

namespace convoy::formats {
namespace {

using layers::OnnxGraph;
using layers::OnnxTensor;

// Walks back from the output to the products that make it, of which a segmentation model may add up several.
struct HeadReplacement {
  OnnxGraph& graph;
  int64_t before, after;
  base::Random random;
  std::vector<std::string> replaced;
  int visits_left = 64;

  OnnxGraph::Node* maker_of(const std::string& name) const {
    const auto found =
        std::ranges::find_if(graph.nodes, [&](const auto& node) { return std::ranges::count(node.outputs, name) > 0; });
    return found == graph.nodes.end() ? nullptr : &*found;
  }

  // As PyTorch starts a linear layer. A bias starts at 0.
  bool redraw(const std::string& name, size_t axis, bool is_bias) {
    const OnnxGraph::Node* maker = maker_of(name);
    if (maker != nullptr && maker->type == "Transpose" && !is_bias && visits_left-- > 0) {
      return redraw(maker->inputs[0], 1 - axis, false);
    }
    if (!graph.initializers.contains(name)) return false;
    std::vector<int64_t> shape = graph.initializers[name]->shape;
    if (is_bias) axis = std::ranges::find(shape, before) - shape.begin();
    if (axis >= shape.size() || shape[axis] != before) return false;
    shape[axis] = after;
    std::vector<float> values(layers::checked_count(shape));
    const double bound = is_bias ? 0 : std::sqrt(static_cast<double>(after) / static_cast<double>(values.size()));
    for (float& value : values) value = static_cast<float>(bound * random.uniform(-1, 1));
    graph.initializers[name] = layers::shared_tensor({.shape = shape, .floats = std::move(values)});
    replaced.push_back(name);
    return true;
  }

  // An export with fixed sizes spells the number of classes out.
  void restate_sizes(std::string& name) const {
    const OnnxGraph::Node* maker = maker_of(name);
    if (maker != nullptr && !maker->attributes.contains("value")) return;
    const auto* held = maker != nullptr ? std::get_if<layers::SharedTensor>(&maker->attributes.at("value"))
                       : graph.initializers.contains(name) ? &graph.initializers.at(name)
                                                           : nullptr;
    if (held == nullptr || (*held)->integers.size() < 2 || (*held)->integers[1] != before) return;
    OnnxTensor sizes = **held;
    sizes.integers[1] = after;
    name += "#resized";
    graph.initializers[name] = layers::shared_tensor(std::move(sizes));
  }

  bool replace(const std::string& name) {
    OnnxGraph::Node* node = maker_of(name);
    if (node == nullptr) return redraw(name, 0, true);
    if (node->inputs.empty() || visits_left-- <= 0) return false;
    const std::string& type = node->type;
    if (type == "Add") return replace(node->inputs[0]) && replace(node->inputs[1]);
    if (type == "Gemm" || type == "MatMul" || type == "Conv" || type == "ConvTranspose") {
      const auto flip = node->attributes.find("transB");
      const bool flipped = flip != node->attributes.end() && flip->second == OnnxGraph::Attribute(int64_t{1});
      const bool has_bias = node->inputs.size() > 2 && !node->inputs[2].empty();
      return redraw(node->inputs[1], type == "Conv" || flipped ? 0 : 1, false) &&
             (!has_bias || redraw(node->inputs[2], 0, true));
    }
    if (type == "Reshape" || type == "Resize") restate_sizes(node->inputs.back());
    constexpr std::string_view keep_channels[] = {
        "Identity", "Softmax", "LogSoftmax", "Sigmoid", "Relu",       "Dropout",           "Flatten",    "Reshape",
        "Squeeze",  "Resize",  "Div",        "Mul",     "ReduceMean", "GlobalAveragePool", "AveragePool"};
    return std::ranges::count(keep_channels, type) > 0 && replace(node->inputs[0]);
  }
};

}  // namespace

layers::Network with_classes(layers::Network imported, int classes, uint64_t seed, const base::Log& log) {
  // The file as it is comes first, so that the walk can trust its nodes.
  const base::ImageShape output = layers::output_shape(imported);
  if (classes < 1 || classes == output.channels || classes == output.count()) return imported;
  OnnxGraph graph = *imported.imported;
  HeadReplacement head{graph, output.channels, classes, base::Random(seed, base::RandomUse::weights)};
  const std::string difference =
      fmt::format("{}: it has {} outputs and {} are needed", graph.origin, output.channels, classes);
  base::require(head.replace(graph.output.name),
                difference + ", but it ends in no linear layer or convolution to replace; export it with that many");
  const std::string replaced = base::join(head.replaced, ", ");
  imported.imported = std::make_shared<const OnnxGraph>(std::move(graph));
  layers::output_shape(imported);
  log.notice(fmt::format("{}, so its last layer ({}) is replaced; all other weights are kept", difference, replaced));
  return imported;
}

}  // namespace convoy::formats
