#include "core/formats/onnx/export.hpp"

#include <algorithm>
#include <set>

#include "core/layers/model.hpp"

namespace convoy::formats {
namespace {

using layers::OnnxGraph;

// `type` is applied to each channel with its own value, or to all with one.
std::string by_channel(layers::OnnxBuilder& onnx, const std::string& type, const std::string& x,
                       const std::vector<double>& values) {
  if (values.empty()) return x;
  return onnx.node(type, {x, onnx.constant({{std::ssize(values), 1, 1}, {values.begin(), values.end()}})});
}

void set_to_inference(OnnxGraph::Node& node) {
  if (node.type == "Dropout") node = {"Identity", {node.inputs[0]}, {node.outputs[0]}, {}, node.name};
  if (node.type != "BatchNormalization") return;
  node.attributes.erase("training_mode");
  node.outputs.resize(1);
}

std::string repeated(layers::OnnxBuilder& onnx, const std::string& x, const layers::FirstCopy& copy, int64_t batch) {
  const std::string first = onnx.node(
      "Slice", {x, onnx.integers({1}, {0}), onnx.integers({1}, {copy.length}), onnx.integers({1}, {copy.axis})});
  std::vector<int64_t> repeats(copy.rank, 1);
  repeats[copy.axis] = batch;
  return onnx.node("Tile", {first, onnx.integers({copy.rank}, repeats)});
}

// An imported model's own nodes, reading `input`. Returns the name of their result.
std::string append_imported(OnnxGraph& graph, layers::OnnxBuilder& onnx, OnnxGraph imported,
                            const layers::Model& resolved, const std::string& input) {
  // Weights keep their names. Other values get a prefix, which keeps them apart from the export's own.
  const auto renamed = [&](const std::string& name) {
    return name.empty() || imported.initializers.contains(name) ? name : "model/" + name;
  };
  const bool flattens = imported.input.sizes.size() < graph.input.sizes.size();
  graph.nodes.push_back({flattens ? "Flatten" : "Identity", {input}, {renamed(imported.input.name)}});
  // This comes first, since fewer nodes are needed after it.
  for (const size_t index : layers::needed_nodes(imported)) set_to_inference(imported.nodes[index]);
  for (const size_t index : layers::needed_nodes(imported)) {
    OnnxGraph::Node node = imported.nodes[index];
    for (size_t place = 0; place < node.inputs.size(); ++place) {
      const std::string x = renamed(node.inputs[place]);
      const auto copy = resolved.first_copies.find({node.outputs[0], place});
      node.inputs[place] = copy == resolved.first_copies.end() ? x : repeated(onnx, x, copy->second, imported.batch);
    }
    std::ranges::transform(node.outputs, node.outputs.begin(), renamed);
    node.name = renamed(node.name);
    graph.nodes.push_back(std::move(node));
  }
  graph.initializers.insert(imported.initializers.begin(), imported.initializers.end());
  std::set<std::string> read;
  for (const OnnxGraph::Node& node : graph.nodes) read.insert(node.inputs.begin(), node.inputs.end());
  std::erase_if(graph.initializers, [&](const auto& entry) { return !read.contains(entry.first); });
  graph.batch = imported.batch;
  graph.opset = imported.opset;
  graph.ir_version = imported.ir_version;
  return renamed(imported.output.name);
}

}  // namespace

OnnxGraph onnx_graph(ModelFile model, const std::string& label) {
  const layers::Model resolved = resolve(network_of(model, label));
  const std::map<std::string, std::string> metadata = model_metadata(model);
  OnnxGraph graph{
      .input = {"images", resolved.input.sizes()},
      .output = {"outputs", resolved.output.sizes()},
      .metadata = {{"class_names", metadata.at("class_names")}, {"preprocessing", metadata.at("preprocessing")}}};
  for (auto& [name, tensor] : model.tensors) {
    graph.initializers[name] = layers::shared_tensor({.shape = tensor.shape, .floats = std::move(tensor.values)});
  }
  layers::OnnxBuilder onnx(graph, resolved.parameters);
  const std::string centred = by_channel(onnx, "Sub", graph.input.name, model.normalize.mean);
  const std::string scaled = by_channel(onnx, "Div", centred, model.normalize.std);
  std::string result = model.imported ? append_imported(graph, onnx, *model.imported, resolved, scaled)
                                      : to_onnx(resolved, onnx, scaled);
  if (model.imported) {
    std::vector<int64_t> sizes = graph.output.sizes;
    sizes.insert(sizes.begin(), -1);
    result = onnx.reshape(result, sizes);
  }
  graph.nodes.push_back({"Identity", {result}, {graph.output.name}});
  return graph;
}

}  // namespace convoy::formats
