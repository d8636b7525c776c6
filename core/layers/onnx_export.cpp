#include "core/layers/onnx_export.hpp"

#include "core/layers/sequence.hpp"

namespace convoy::layers {
namespace {

// `type` is applied to each channel with its own value, or to all with one.
std::string by_channel(OnnxBuilder& onnx, const std::string& type, const std::string& x,
                       const std::vector<double>& values) {
  if (values.empty()) return x;
  return onnx.node(type, {x, onnx.constant({{std::ssize(values), 1, 1}, {values.begin(), values.end()}})});
}

}  // namespace

formats::OnnxGraph onnx_graph(formats::ModelFile model, const std::string& label) {
  const Resolved resolved = resolve(network_of(model, label));
  const std::map<std::string, std::string> metadata = formats::model_metadata(model);
  formats::OnnxGraph graph{
      .input = {"images", resolved.layers.input.sizes()},
      .output = {"outputs", resolved.layers.output.sizes()},
      .constants = std::move(model.tensors),
      .metadata = {{"class_names", metadata.at("class_names")}, {"preprocessing", metadata.at("preprocessing")}}};
  OnnxBuilder onnx(graph, resolved.inventory.parameters);
  const std::string centred = by_channel(onnx, "Sub", graph.input.name, model.normalize.mean);
  const std::string result = resolved.layers.to_onnx(onnx, by_channel(onnx, "Div", centred, model.normalize.std));
  graph.nodes.push_back({"Identity", {result}, graph.output.name});
  return graph;
}

}  // namespace convoy::layers
