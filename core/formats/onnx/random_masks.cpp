#include "core/formats/onnx/random_masks.hpp"

#include <optional>

namespace convoy::formats {
namespace {

using layers::OnnxGraph;
using layers::OnnxTensor;
using Makers = std::map<std::string, size_t>;

// Each element is 1 with the probability `keep`, and else 0.
struct RandomMask {
  const OnnxGraph::Node* draw;
  std::string keep;
};

bool draws_from_0_to_1(const OnnxGraph::Node& node) {
  const auto is = [&](const char* name, float usual) {
    return !node.attributes.contains(name) || node.attributes.at(name) == OnnxGraph::Attribute(usual);
  };
  const bool has_shape = node.type == "RandomUniformLike"
                             ? node.inputs.size() == 1
                             : node.type == "RandomUniform" && node.attributes.contains("shape");
  return has_shape && is("low", 0) && is("high", 1);
}

// `bernoulli_` is exported as float(random < keep), and Hugging Face's models write floor(random + keep).
std::optional<RandomMask> mask_made_by(const OnnxGraph::Node& node, const OnnxGraph& graph, const Makers& makers) {
  const bool floors = node.type == "Floor", casts = node.type == "Cast" || node.type == "CastLike";
  if (!(floors || casts) || node.inputs.empty() || node.outputs.size() != 1 || !makers.contains(node.inputs[0]))
    return std::nullopt;
  const OnnxGraph::Node& test = graph.nodes[makers.at(node.inputs[0])];
  if (test.type != (floors ? "Add" : "Less") || test.inputs.size() != 2) return std::nullopt;
  for (size_t side = 0; side < (floors ? 2 : 1); ++side) {
    const auto draw = makers.find(test.inputs[side]);
    if (draw != makers.end() && draws_from_0_to_1(graph.nodes[draw->second]))
      return RandomMask{&graph.nodes[draw->second], test.inputs[1 - side]};
  }
  return std::nullopt;
}

std::vector<OnnxGraph::Node> as_dropout(const RandomMask& mask, const std::string& result) {
  const auto own = [&](const char* name) { return result + "#" + name; };
  const auto valued = [](OnnxTensor tensor) {
    return OnnxGraph::Attributes{{"value", layers::shared_tensor(std::move(tensor))}};
  };
  const OnnxGraph::Node& draw = *mask.draw;
  return {draw.type == "RandomUniformLike"
              ? OnnxGraph::Node{"Shape", draw.inputs, {own("shape")}}
              : OnnxGraph::Node{"Constant", {}, {own("shape")}, {{"value_ints", draw.attributes.at("shape")}}},
          {"ConstantOfShape", {own("shape")}, {own("ones")}, valued({.shape = {1}, .floats = {1}})},
          {"Constant", {}, {own("one")}, valued({.floats = {1}})},
          {"Constant", {}, {own("training")}, valued({.type = OnnxTensor::boolean, .integers = {1}})},
          {"Sub", {own("one"), mask.keep}, {own("rate")}},
          {"Dropout", {own("ones"), own("rate"), own("training")}, {own("scaled")}, {}, draw.name},
          {"Mul", {own("scaled"), mask.keep}, {result}}};
}

}  // namespace

void respell_random_masks(OnnxGraph& graph) {
  const Makers makers = layers::makers_in(graph);
  std::vector<OnnxGraph::Node> nodes;
  for (const OnnxGraph::Node& node : graph.nodes) {
    const std::optional<RandomMask> mask = mask_made_by(node, graph, makers);
    const std::vector<OnnxGraph::Node> spelt = mask ? as_dropout(*mask, node.outputs[0]) : std::vector{node};
    nodes.insert(nodes.end(), spelt.begin(), spelt.end());
  }
  graph.nodes = std::move(nodes);
}

}  // namespace convoy::formats
