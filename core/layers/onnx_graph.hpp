#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "core/base/named_tensors.hpp"

namespace convoy::layers {

// Values are in `floats` or in `integers`, by the type.
struct OnnxTensor {
  enum Type { float32 = 1, int64 = 7, boolean = 9, float64 = 11 };  // some of ONNX's numbers

  std::vector<int64_t> shape;
  int type = float32;
  std::vector<float> floats;
  std::vector<int64_t> integers;

  static bool is_real(int64_t type) { return type == float32 || type == float64; }
  bool is_real() const { return is_real(type); }
};

using SharedTensor = std::shared_ptr<const OnnxTensor>;

inline SharedTensor shared_tensor(OnnxTensor tensor) { return std::make_shared<const OnnxTensor>(std::move(tensor)); }

// An ONNX graph as a plain value, so that nothing but reading and writing its file needs protobuf.
struct OnnxGraph {
  using Attribute = std::variant<int64_t, float, std::vector<int64_t>, std::vector<float>, std::string, SharedTensor>;
  using Attributes = std::map<std::string, Attribute>;
  struct Node {
    std::string type;
    std::vector<std::string> inputs, outputs;  // an empty name stands for one that is left out
    Attributes attributes;
    std::string name;
  };
  // Floats. `sizes` leaves out the batch. A size of 0 is free.
  struct Port {
    std::string name;
    std::vector<int64_t> sizes;
  };

  Port input, output;
  int64_t batch = 0;
  int64_t opset = 17, ir_version = 8;
  std::vector<Node> nodes;
  std::map<std::string, SharedTensor> initializers;
  std::map<std::string, std::string> metadata;
  std::string origin;  // the file, for messages
};

// The number of values. Throws base::InputError for a size below 0, or more values than a tensor may have.
int64_t checked_count(const std::vector<int64_t>& shape);

// The index of the node that makes each value. Throws base::InputError if a name is given twice.
std::map<std::string, size_t> makers_in(const OnnxGraph& graph);

// The nodes that the output depends on, each after its inputs. Throws base::InputError if the graph is inconsistent.
std::vector<size_t> needed_nodes(const OnnxGraph& graph);

// The inputs whose values it reads, and not only their shape or type.
std::span<const std::string> value_inputs(const OnnxGraph::Node& node);

// As in "net.onnx: node 41 (/blocks.2/attn/MatMul)".
std::string node_label(const OnnxGraph& graph, size_t index);

// Of the nodes and their connections, but not of the weights.
uint64_t structure_hash(const OnnxGraph& graph);

}  // namespace convoy::layers
