#pragma once

#include <functional>
#include <memory>
#include <string>

#include "core/layers/graph_builder.hpp"
#include "core/layers/onnx_builder.hpp"
#include "core/layers/setting.hpp"

namespace convoy::layers {

using ir::no_value;
using ir::ValueId;

// One layer of one graph. Its constructor checks the options, declares the parameters and sets `output`.
// forward() keeps in members whatever backward() needs.
class Layer {
 public:
  Layer(std::string layer_path, const Signal& signal) : path(std::move(layer_path)), input(signal), output(signal) {}
  explicit Layer(const Setting& setting) : Layer(setting.path, setting.input) {}
  virtual ~Layer() = default;

  virtual ValueId forward(GraphBuilder& builder, ValueId x) = 0;
  // Called only if the output is differentiable. Finds the input's gradient only if that is differentiable too.
  virtual ValueId backward(GraphBuilder& builder, ValueId dy) = 0;
  virtual std::string to_onnx(OnnxBuilder& onnx, const std::string& x) const = 0;

  // Whether forward() is one Convolve, which a batch norm can be folded into.
  virtual bool is_convolution() const { return false; }
  virtual bool is_softmax() const { return false; }

  std::string path;
  Signal input, output;

 protected:
  void emit(GraphBuilder& builder, decltype(ir::Op::what) what) const {
    builder.graph().ops.push_back({std::move(what), path});
  }
  // For ops that depend on parameters alone, in an inference graph.
  void prepare(GraphBuilder& builder, decltype(ir::Op::what) what) const {
    builder.graph().prepare.push_back({std::move(what), path});
  }
};

// What a layer can read.
enum class Takes {
  images,
  ordered,   // images, or features in their order
  anything,  // also a flattened image as it lies
};

// A row of the table in layer_table.cpp.
struct LayerType {
  LayerRules rules;
  Takes takes = Takes::ordered;
  std::function<std::unique_ptr<Layer>(const Setting&)> make;
};

template <typename Kind>
std::unique_ptr<Layer> make_layer(const Setting& setting) {
  return std::make_unique<Kind>(setting);
}

}  // namespace convoy::layers
