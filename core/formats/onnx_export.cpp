#include "core/formats/onnx_export.hpp"

#include "core/layers/model.hpp"

namespace convoy::formats {
namespace {

// `type` is applied to each channel with its own value, or to all with one.
std::string by_channel(layers::OnnxBuilder& onnx, const std::string& type, const std::string& x,
                       const std::vector<double>& values) {
  if (values.empty()) return x;
  return onnx.node(type, {x, onnx.constant({{std::ssize(values), 1, 1}, {values.begin(), values.end()}})});
}

}  // namespace

layers::OnnxGraph onnx_graph(ModelFile model, const std::string& label) {
  const layers::Model resolved = resolve(network_of(model, label));
  const std::map<std::string, std::string> metadata = model_metadata(model);
  layers::OnnxGraph graph{
      .input = {"images", resolved.input.sizes()},
      .output = {"outputs", resolved.output.sizes()},
      .constants = std::move(model.tensors),
      .metadata = {{"class_names", metadata.at("class_names")}, {"preprocessing", metadata.at("preprocessing")}}};
  layers::OnnxBuilder onnx(graph, resolved.parameters);
  const std::string centred = by_channel(onnx, "Sub", graph.input.name, model.normalize.mean);
  const std::string result = to_onnx(resolved, onnx, by_channel(onnx, "Div", centred, model.normalize.std));
  graph.nodes.push_back({"Identity", {result}, graph.output.name});
  return graph;
}

}  // namespace convoy::formats
