#include "launcher/onnx/onnx_bytes.hpp"

#include <onnx/onnx_pb.h>

#include <limits>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/base/version.hpp"

namespace convoy::launcher {
namespace {

using layers::OnnxGraph;

// The one that came with the opset, whatever the installed ONNX knows, so that older runtimes read the file.
constexpr int onnx_ir_version = 8;

void fill_port(onnx::ValueInfoProto& info, const OnnxGraph::Port& port) {
  info.set_name(port.name);
  onnx::TypeProto::Tensor& type = *info.mutable_type()->mutable_tensor_type();
  type.set_elem_type(onnx::TensorProto::FLOAT);
  type.mutable_shape()->add_dim()->set_dim_param("batch");
  for (const int64_t size : port.sizes) type.mutable_shape()->add_dim()->set_dim_value(size);
}

template <typename Number>
void fill_constant(onnx::TensorProto& tensor, const std::string& name, const std::vector<int64_t>& shape,
                   const std::vector<Number>& values) {
  tensor.set_name(name);
  tensor.set_data_type(std::is_integral_v<Number> ? onnx::TensorProto::INT64 : onnx::TensorProto::FLOAT);
  for (const int64_t size : shape) tensor.add_dims(size);
  tensor.set_raw_data(values.data(), values.size() * sizeof(Number));
}

void fill_node(onnx::NodeProto& proto, const OnnxGraph::Node& node) {
  proto.set_op_type(node.type);
  proto.set_name(node.output);
  for (const std::string& input : node.inputs) proto.add_input(input);
  proto.add_output(node.output);
  for (const auto& [name, value] : node.attributes) {
    onnx::AttributeProto& attribute = *proto.add_attribute();
    attribute.set_name(name);
    if (const auto* whole = std::get_if<int64_t>(&value)) {
      attribute.set_type(onnx::AttributeProto::INT);
      attribute.set_i(*whole);
    } else if (const auto* real = std::get_if<float>(&value)) {
      attribute.set_type(onnx::AttributeProto::FLOAT);
      attribute.set_f(*real);
    } else {
      attribute.set_type(onnx::AttributeProto::INTS);
      for (const int64_t number : std::get<std::vector<int64_t>>(value)) attribute.add_ints(number);
    }
  }
}

void fill_graph(onnx::GraphProto& proto, const OnnxGraph& graph) {
  proto.set_name("convoy");
  fill_port(*proto.add_input(), graph.input);
  fill_port(*proto.add_output(), graph.output);
  for (const OnnxGraph::Node& node : graph.nodes) fill_node(*proto.add_node(), node);
  for (const auto& [name, tensor] : graph.constants)
    fill_constant(*proto.add_initializer(), name, tensor.shape, tensor.values);
  for (const auto& [name, values] : graph.integer_constants)
    fill_constant(*proto.add_initializer(), name, {std::ssize(values)}, values);
}

}  // namespace

std::string onnx_bytes(const OnnxGraph& graph) {
  onnx::ModelProto model;
  model.set_ir_version(onnx_ir_version);
  model.set_producer_name("convoy");
  model.set_producer_version(std::string(base::version()));
  model.add_opset_import()->set_version(OnnxGraph::opset);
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

}  // namespace convoy::launcher
