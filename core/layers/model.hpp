#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "core/ir/builder.hpp"
#include "core/layers/onnx_builder.hpp"
#include "core/layers/summary.hpp"
#include "core/layers/tensor_info.hpp"

namespace convoy::layers {

using ir::ValueId;
using Values = std::vector<ValueId>;
using Names = std::vector<std::string>;

// One tensor of a model, and how it is made from others. A layer adds one or more.
struct Node {
  std::vector<TensorInfo> inputs;
  TensorInfo output;
  // Adds the forward ops. Null where the output is its one input's memory.
  std::function<ValueId(ir::Builder& builder, const Values& x)> lower;
  // Adds the ONNX nodes. Null where ONNX needs none.
  std::function<std::string(OnnxBuilder& onnx, const Names& x)> to_onnx;
  std::string layer;
};

// How a parameter starts: at `centre`, with noise about it.
struct Initializer {
  enum class Noise { none, normal, uniform } noise = Noise::none;
  double centre = 0;
  double deviation = 0;
  std::shared_ptr<const OnnxTensor> given;               // an imported model's own values, in place of the rest
  std::function<void(std::span<float> values)> overlay;  // changes what was drawn
};

// A layer's filters that are found from the training data.
struct Whitening {
  int parameter = 0;
  double eps = 0;
};

// In an ONNX file with a fixed batch, a weight may hold a copy for each sample along an axis. All samples read the
// first copy, so only that one is trained.
struct FirstCopy {
  int64_t axis = 0, rank = 0, length = 1;
};

// A network as a graph of named tensors, with every option checked and every shape known. It holds for any batch size
// and precision.
struct Model {
  TensorInfo input, output;
  bool ends_in_softmax = false;  // cross-entropy then takes that layer's place
  std::vector<Node> nodes;       // each after its inputs
  std::multimap<std::string, TensorInfo> named;

  std::vector<std::string> freeze;
  std::vector<ir::Parameter> parameters;
  std::vector<Initializer> initializers;  // by parameter
  std::set<std::string> parameter_names;
  std::vector<Whitening> whitenings;
  std::map<std::pair<std::string, size_t>, FirstCopy> first_copies;  // by the reading node's output, and its input
  std::vector<LayerSummary> rows;

  bool is_frozen(const std::string& name) const;
};

// Throws base::InputError, which starts with the layer's origin.
Model resolve(const Network& network);

// Whether an entry of model.freeze covers this layer or tensor.
bool pattern_covers(const std::string& pattern, const std::string& name);

// Adds the ops of all nodes but `left_out`, and returns the value of `wanted`.
ValueId lower(const Model& model, ir::Builder& builder, const TensorInfo& wanted, const Node* left_out = nullptr);

// Returns the name of the model's output.
std::string to_onnx(const Model& model, OnnxBuilder& onnx, const std::string& input);

}  // namespace convoy::layers
