#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <fstream>
#include <limits>

#include "core/base/error.hpp"
#include "core/base/files.hpp"
#include "core/base/text.hpp"
#include "core/formats/onnx/file.hpp"
#include "core/formats/onnx/proto/onnx.hpp"

namespace convoy::formats {
namespace {

namespace fs = std::filesystem;
using base::require;
using layers::OnnxGraph;
using layers::OnnxTensor;
using Proto = onnx::TensorProto;

constexpr int64_t largest_count = std::numeric_limits<int>::max();

uint64_t external_number(const std::string& text) {
  uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  require(error == std::errc() && end == text.data() + text.size(), fmt::format("'{}' is no count of bytes", text));
  return number;
}

// Links are followed first, and the model's own too, so that a download cache which links both to one folder works.
fs::path external_file(const fs::path& model, const std::string& location) {
  std::error_code error;
  const fs::path folder = fs::absolute(model).parent_path(), file = fs::weakly_canonical(folder / location, error);
  const auto lies_in = [&](const fs::path& root) {
    const fs::path way = file.lexically_relative(root);
    return !way.empty() && *way.begin() != "..";
  };
  require(!error && (lies_in(fs::canonical(folder, error)) || lies_in(fs::canonical(model, error).parent_path())),
          fmt::format("its data lies at '{}', outside the model's folder", location));
  require(fs::is_regular_file(file, error),
          fmt::format("its data lies in '{}', which is missing; keep that file beside the model", location));
  return file;
}

std::string external_bytes(const Proto& proto, const fs::path& model, uint64_t size) {
  std::string location;
  uint64_t offset = 0, length = size;
  for (const auto& entry : proto.external_data()) {
    if (entry.key() == "location") location = entry.value();
    if (entry.key() == "offset") offset = external_number(entry.value());
    if (entry.key() == "length") length = external_number(entry.value());
  }
  const fs::path file = external_file(model, location);
  require(length == size, fmt::format("it has {} bytes, but its shape needs {}", length, size));
  const uint64_t file_size = fs::file_size(file);
  require(offset <= file_size && size <= file_size - offset, fmt::format("its data in '{}' is cut short", location));
  std::string bytes(size, '\0');
  std::ifstream stream(file, std::ios::binary);
  stream.seekg(static_cast<std::streamoff>(offset)).read(bytes.data(), std::ssize(bytes));
  require(stream.good(), fmt::format("its data in '{}' cannot be read", location));
  return bytes;
}

// `listed` is the field that holds values of this type where they are not raw bytes.
template <typename Stored, typename Kept>
void read_values(const Proto& proto, const fs::path& model, int64_t count, const auto& listed,
                 std::vector<Kept>& values) {
  const bool external = proto.data_location() == Proto::EXTERNAL;
  if (!external && !proto.has_raw_data()) {
    require(listed.size() == count, fmt::format("it has {} values, but its shape needs {}", listed.size(), count));
    return values.assign(listed.begin(), listed.end());
  }
  const size_t size = count * sizeof(Stored);
  const std::string bytes = external ? external_bytes(proto, model, size) : proto.raw_data();
  require(bytes.size() == size, fmt::format("it has {} bytes, but its shape needs {}", bytes.size(), size));
  std::vector<Stored> stored(count);
  if (count > 0) std::memcpy(stored.data(), bytes.data(), size);
  if constexpr (std::is_same_v<Stored, Kept>) {
    values = std::move(stored);
  } else {
    values.assign(stored.begin(), stored.end());
  }
}

OnnxTensor tensor_from(const Proto& proto, const fs::path& model) {
  OnnxTensor tensor{{proto.dims().begin(), proto.dims().end()}, proto.data_type()};
  const int64_t count = layers::checked_count(tensor.shape);
  if (tensor.type == Proto::FLOAT) {
    read_values<float>(proto, model, count, proto.float_data(), tensor.floats);
  } else if (tensor.type == Proto::DOUBLE) {
    read_values<double>(proto, model, count, proto.double_data(), tensor.floats);
  } else if (tensor.type == Proto::INT64) {
    read_values<int64_t>(proto, model, count, proto.int64_data(), tensor.integers);
  } else if (tensor.type == Proto::INT32) {
    read_values<int32_t>(proto, model, count, proto.int32_data(), tensor.integers);
  } else {
    require(tensor.type == Proto::BOOL, fmt::format("its type {} is not supported; export the model in float32",
                                                    Proto::DataType_Name(static_cast<Proto::DataType>(tensor.type))));
    read_values<uint8_t>(proto, model, count, proto.int32_data(), tensor.integers);
  }
  return tensor;
}

layers::SharedTensor named_tensor(const Proto& proto, const std::string& name, const fs::path& model) {
  try {
    return layers::shared_tensor(tensor_from(proto, model));
  } catch (const base::InputError& error) {
    throw base::InputError(fmt::format("tensor '{}': {}", name, error.what()));
  }
}

// Attributes of other types belong to ops that are refused anyway.
OnnxGraph::Node node_from(const onnx::NodeProto& proto, const fs::path& model) {
  const bool standard = proto.domain().empty() || proto.domain() == "ai.onnx";
  OnnxGraph::Node node{.type = standard ? proto.op_type() : proto.domain() + "." + proto.op_type(),
                       .inputs = {proto.input().begin(), proto.input().end()},
                       .outputs = {proto.output().begin(), proto.output().end()},
                       .name = proto.name()};
  for (const onnx::AttributeProto& given : proto.attribute()) {
    const auto keep = [&](OnnxGraph::Attribute value) { node.attributes[given.name()] = std::move(value); };
    using Type = onnx::AttributeProto;
    if (given.type() == Type::INT) keep(int64_t{given.i()});
    if (given.type() == Type::FLOAT) keep(given.f());
    if (given.type() == Type::STRING) keep(given.s());
    if (given.type() == Type::INTS) keep(std::vector<int64_t>(given.ints().begin(), given.ints().end()));
    if (given.type() == Type::FLOATS) keep(std::vector<float>(given.floats().begin(), given.floats().end()));
    if (given.type() == Type::TENSOR) keep(named_tensor(given.t(), node.name, model));
  }
  return node;
}

// The older exporter spells `squeeze(axis)` as an If wherever it cannot tell that the axis has a size of 1.
const onnx::GraphProto* squeezing_branch(const onnx::NodeProto& node) {
  if (node.op_type() != "If" || node.output_size() != 1) return nullptr;
  std::map<std::string, const onnx::GraphProto*> by_last_op;
  for (const onnx::AttributeProto& branch : node.attribute()) {
    const auto& nodes = branch.g().node();
    if (!nodes.empty() && nodes.size() <= 2) by_last_op[nodes.rbegin()->op_type()] = &branch.g();
  }
  return by_last_op.contains("Identity") ? by_last_op["Squeeze"] : nullptr;
}

void read_nodes(const onnx::GraphProto& proto, const fs::path& model, OnnxGraph& graph) {
  for (const onnx::NodeProto& node : proto.node()) {
    if (const onnx::GraphProto* branch = squeezing_branch(node)) {
      read_nodes(*branch, model, graph);
      graph.nodes.back().outputs = {node.output(0)};
    } else {
      graph.nodes.push_back(node_from(node, model));
    }
  }
}

void read_ports(const onnx::GraphProto& proto, OnnxGraph& graph) {
  std::vector<std::string> inputs, outputs;
  const onnx::ValueInfoProto* input = nullptr;
  for (const onnx::ValueInfoProto& port : proto.input()) {
    if (graph.initializers.contains(port.name())) continue;
    inputs.push_back(port.name());
    input = &port;
  }
  for (const onnx::ValueInfoProto& port : proto.output()) outputs.push_back(port.name());
  require(inputs.size() == 1 && outputs.size() == 1,
          fmt::format("it must have one input and one output, but has [{}] and [{}]; export a module that does",
                      base::join(inputs, ", "), base::join(outputs, ", ")));
  const onnx::TypeProto::Tensor& type = input->type().tensor_type();
  require(type.elem_type() == Proto::FLOAT && (type.shape().dim_size() == 2 || type.shape().dim_size() == 4),
          fmt::format("its input '{}' must be float32, N x C x H x W or N x features", input->name()));
  std::vector<int64_t> sizes;
  for (const auto& side : type.shape().dim()) sizes.push_back(std::max<int64_t>(side.dim_value(), 0));
  graph.batch = sizes[0];
  graph.input = {input->name(), {sizes.begin() + 1, sizes.end()}};
  graph.output.name = outputs[0];
}

OnnxGraph graph_from(const std::string& bytes, const fs::path& path) {
  require(!bytes.starts_with("version https://git-lfs"), "it is a Git LFS pointer; fetch the file with git lfs pull");
  require(!bytes.starts_with("PK"), "it is a zip archive, as torch.save writes; use torch.onnx.export");
  onnx::ModelProto model;
  require(model.ParseFromString(bytes) && model.has_graph(), "it is cut short, damaged or no ONNX file");
  OnnxGraph graph{.opset = 0, .ir_version = model.ir_version(), .origin = path.string()};
  for (const auto& opset : model.opset_import()) {
    if (opset.domain().empty() || opset.domain() == "ai.onnx") graph.opset = opset.version();
  }
  require(graph.opset != 0, "it names no opset, so it is cut short or damaged");
  for (const auto& entry : model.metadata_props()) graph.metadata[entry.key()] = entry.value();
  for (const Proto& tensor : model.graph().initializer()) {
    require(graph.initializers.emplace(tensor.name(), named_tensor(tensor, tensor.name(), path)).second,
            fmt::format("it has two tensors called '{}'", tensor.name()));
  }
  read_nodes(model.graph(), path, graph);
  read_ports(model.graph(), graph);
  return graph;
}

}  // namespace

OnnxGraph read_onnx(const fs::path& path) {
  std::error_code unknown;
  const uintmax_t size = fs::file_size(path, unknown);
  require(unknown || size <= largest_count, path.string() + ": it is larger than the 2 GiB that an ONNX file holds");
  const std::string bytes = base::read_file(path);
  try {
    return graph_from(bytes, path);
  } catch (const base::InputError& error) {
    throw base::InputError(fmt::format("{}: {}", path.string(), error.what()));
  }
}

}  // namespace convoy::formats
