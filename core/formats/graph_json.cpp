// {"opset", "ir_version", "batch", "input", "input_sizes", "output", "initializers": {name: tensor or null},
//  "nodes": [{"type", "name", "inputs", "outputs", "attributes": {name: {kind: value}}}]}
// A tensor is {"type", "shape", "floats", "integers"}. Floats are their bits, since JSON has no infinity.

#include "core/formats/graph_json.hpp"

#include <bit>

namespace convoy::formats {
namespace {

using layers::OnnxGraph;
using layers::SharedTensor;

// In the order of OnnxGraph::Attribute.
constexpr const char* attribute_kinds[] = {"int", "float", "ints", "floats", "string", "tensor"};

Json encoded(const auto& value) { return value; }
Json encoded(float value) { return std::bit_cast<uint32_t>(value); }

Json encoded(const std::vector<float>& values) {
  Json list = Json::array();
  for (const float value : values) list.push_back(encoded(value));
  return list;
}

Json encoded(const SharedTensor& tensor) {
  return {{"type", tensor->type},
          {"shape", tensor->shape},
          {"floats", encoded(tensor->floats)},
          {"integers", tensor->integers}};
}

float decoded_float(const Json& json) { return std::bit_cast<float>(json.get<uint32_t>()); }

std::vector<float> decoded_floats(const Json& list) {
  std::vector<float> values;
  for (const Json& bits : list) values.push_back(decoded_float(bits));
  return values;
}

SharedTensor decoded_tensor(const Json& json) {
  layers::OnnxTensor tensor{json.at("shape").get<std::vector<int64_t>>(), json.at("type").get<int>(),
                            decoded_floats(json.at("floats")), json.at("integers").get<std::vector<int64_t>>()};
  const size_t count = layers::checked_count(tensor.shape);
  base::require(tensor.floats.size() == (tensor.is_real() ? count : 0) &&
                    tensor.integers.size() == (tensor.is_real() ? 0 : count),
                "a constant's values do not fill its shape");
  return layers::shared_tensor(std::move(tensor));
}

OnnxGraph::Attribute decoded_attribute(const Json& json) {
  if (json.contains("int")) return json["int"].get<int64_t>();
  if (json.contains("float")) return decoded_float(json["float"]);
  if (json.contains("ints")) return json["ints"].get<std::vector<int64_t>>();
  if (json.contains("floats")) return decoded_floats(json["floats"]);
  if (json.contains("string")) return json["string"].get<std::string>();
  return decoded_tensor(json.at("tensor"));
}

}  // namespace

Json graph_to_json(const OnnxGraph& graph, const base::NamedTensors& tensors) {
  Json json{{"opset", graph.opset},
            {"ir_version", graph.ir_version},
            {"batch", graph.batch},
            {"input", graph.input.name},
            {"input_sizes", graph.input.sizes},
            {"output", graph.output.name},
            {"initializers", Json::object()},
            {"nodes", Json::array()}};
  for (const auto& [name, tensor] : graph.initializers) {
    json["initializers"][name] = tensors.contains(name) ? Json() : encoded(tensor);
  }
  for (const OnnxGraph::Node& node : graph.nodes) {
    Json entry{{"type", node.type}, {"name", node.name}, {"inputs", node.inputs}, {"outputs", node.outputs}};
    for (const auto& [name, value] : node.attributes) {
      entry["attributes"][name][attribute_kinds[value.index()]] =
          std::visit([](const auto& held) { return encoded(held); }, value);
    }
    json["nodes"].push_back(std::move(entry));
  }
  return json;
}

OnnxGraph graph_from_json(const Json& json, const base::NamedTensors& tensors) {
  using Names = std::vector<std::string>;
  OnnxGraph graph{.input = {json.at("input").get<std::string>(), json.at("input_sizes").get<std::vector<int64_t>>()},
                  .output = {json.at("output").get<std::string>()},
                  .batch = json.at("batch").get<int64_t>(),
                  .opset = json.at("opset").get<int64_t>(),
                  .ir_version = json.at("ir_version").get<int64_t>()};
  for (const auto& [name, entry] : json.at("initializers").get<Json::object_t>()) {
    const auto weight = tensors.find(name);
    graph.initializers[name] =
        weight == tensors.end()
            ? decoded_tensor(entry)
            : layers::shared_tensor({.shape = weight->second.shape, .floats = weight->second.values});
  }
  for (const Json& entry : json.at("nodes")) {
    OnnxGraph::Node node{.type = entry.at("type").get<std::string>(),
                         .inputs = entry.at("inputs").get<Names>(),
                         .outputs = entry.at("outputs").get<Names>(),
                         .name = entry.at("name").get<std::string>()};
    for (const auto& [name, value] : entry.value("attributes", Json::object_t{})) {
      node.attributes[name] = decoded_attribute(value);
    }
    graph.nodes.push_back(std::move(node));
  }
  return graph;
}

}  // namespace convoy::formats
