#include <limits>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/base/version.hpp"
#include "core/formats/onnx/file.hpp"
#include "core/formats/onnx/proto/onnx.hpp"

namespace convoy::formats {
namespace {

using layers::OnnxGraph;

void fill_port(onnx::ValueInfoProto& info, const OnnxGraph::Port& port, int64_t batch) {
  info.set_name(port.name);
  onnx::TypeProto::Tensor& type = *info.mutable_type()->mutable_tensor_type();
  type.set_elem_type(onnx::TensorProto::FLOAT);
  onnx::TensorShapeProto::Dimension& first = *type.mutable_shape()->add_dim();
  first.set_dim_param("batch");
  if (batch > 0) first.set_dim_value(batch);
  for (const int64_t size : port.sizes) type.mutable_shape()->add_dim()->set_dim_value(size);
}

void fill_tensor(onnx::TensorProto& proto, const layers::OnnxTensor& tensor) {
  proto.set_data_type(tensor.type);
  for (const int64_t size : tensor.shape) proto.add_dims(size);
  if (tensor.type == onnx::TensorProto::FLOAT) {
    proto.set_raw_data(tensor.floats.data(), tensor.floats.size() * sizeof(float));
  } else if (tensor.type == onnx::TensorProto::INT64) {
    proto.set_raw_data(tensor.integers.data(), tensor.integers.size() * sizeof(int64_t));
  } else {
    for (const float value : tensor.floats) proto.add_double_data(value);
    for (const int64_t value : tensor.integers) proto.add_int32_data(static_cast<int32_t>(value));
  }
}

void fill_attribute(onnx::AttributeProto& proto, const OnnxGraph::Attribute& value) {
  using Type = onnx::AttributeProto;
  constexpr Type::AttributeType types[] = {Type::INT,    Type::FLOAT,  Type::INTS,
                                           Type::FLOATS, Type::STRING, Type::TENSOR};
  proto.set_type(types[value.index()]);
  if (const auto* whole = std::get_if<int64_t>(&value)) proto.set_i(*whole);
  if (const auto* real = std::get_if<float>(&value)) proto.set_f(*real);
  if (const auto* list = std::get_if<std::vector<int64_t>>(&value))
    proto.mutable_ints()->Add(list->begin(), list->end());
  if (const auto* list = std::get_if<std::vector<float>>(&value))
    proto.mutable_floats()->Add(list->begin(), list->end());
  if (const auto* text = std::get_if<std::string>(&value)) proto.set_s(*text);
  if (const auto* tensor = std::get_if<layers::SharedTensor>(&value)) fill_tensor(*proto.mutable_t(), **tensor);
}

void fill_node(onnx::NodeProto& proto, const OnnxGraph::Node& node) {
  proto.set_op_type(node.type);
  proto.set_name(node.name);
  for (const std::string& input : node.inputs) proto.add_input(input);
  for (const std::string& output : node.outputs) proto.add_output(output);
  for (const auto& [name, value] : node.attributes) {
    onnx::AttributeProto& attribute = *proto.add_attribute();
    attribute.set_name(name);
    fill_attribute(attribute, value);
  }
}

void fill_graph(onnx::GraphProto& proto, const OnnxGraph& graph) {
  proto.set_name("convoy");
  fill_port(*proto.add_input(), graph.input, graph.batch);
  fill_port(*proto.add_output(), graph.output, graph.batch);
  for (const OnnxGraph::Node& node : graph.nodes) fill_node(*proto.add_node(), node);
  for (const auto& [name, tensor] : graph.initializers) {
    onnx::TensorProto& initializer = *proto.add_initializer();
    initializer.set_name(name);
    fill_tensor(initializer, *tensor);
  }
}

}  // namespace

std::string onnx_bytes(const OnnxGraph& graph) {
  onnx::ModelProto model;
  model.set_ir_version(graph.ir_version);
  model.set_producer_name("convoy");
  model.set_producer_version(std::string(base::version()));
  model.add_opset_import()->set_version(graph.opset);
  for (const auto& [key, value] : graph.metadata) {
    onnx::StringStringEntryProto& entry = *model.add_metadata_props();
    entry.set_key(key);
    entry.set_value(value);
  }
  fill_graph(*model.mutable_graph(), graph);
  if (const size_t bytes = model.ByteSizeLong(); bytes > std::numeric_limits<int>::max()) {
    throw base::InputError("export: the model takes " + base::format_bytes(bytes) +
                           ", but an ONNX file holds at most 2 GiB");
  }
  return model.SerializeAsString();
}

}  // namespace convoy::formats
