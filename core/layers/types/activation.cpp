// The activations that work on one value at a time, by PyTorch's definitions.

#include "core/ir/ops/activation.hpp"

#include <numbers>

#include "core/layers/parts/product.hpp"

namespace convoy::layers {
namespace {

struct NamedActivation {
  const char* name;
  ir::Activation function;
  const char* help;
};

constexpr NamedActivation named_activations[] = {
    {"relu", ir::Activation::relu, "max(x, 0)"},
    {"relu6", ir::Activation::relu6, "x, clamped to 0..6"},
    {"leaky_relu", ir::Activation::leaky_relu, "x, or 0.01 x below 0"},
    {"sigmoid", ir::Activation::sigmoid, "1 / (1 + exp(-x))"},
    {"tanh", ir::Activation::tanh, "the hyperbolic tangent"},
    {"silu", ir::Activation::silu, "x sigmoid(x)"},
    {"gelu", ir::Activation::gelu, "x times the normal distribution function of x"},
    {"hard_sigmoid", ir::Activation::hard_sigmoid, "x / 6 + 1/2, clamped to 0..1"},
    {"hard_swish", ir::Activation::hard_swish, "x hard_sigmoid(x)"},
};

std::string activation_in_onnx(OnnxBuilder& onnx, ir::Activation function, const std::string& x) {
  switch (function) {
    case ir::Activation::relu:
      return onnx.node("Relu", {x});
    case ir::Activation::relu6:
      return onnx.node("Clip", {x, onnx.scalar(0), onnx.scalar(6)});
    case ir::Activation::leaky_relu:
      return onnx.node("LeakyRelu", {x}, {{"alpha", 0.01F}});
    case ir::Activation::sigmoid:
      return onnx.node("Sigmoid", {x});
    case ir::Activation::tanh:
      return onnx.node("Tanh", {x});
    case ir::Activation::silu:
      return onnx.node("Mul", {x, onnx.node("Sigmoid", {x})});
    case ir::Activation::hard_sigmoid:
      return onnx.node("HardSigmoid", {x}, {{"alpha", 1.0F / 6}});
    case ir::Activation::hard_swish:
      return onnx.node("HardSwish", {x});
    case ir::Activation::gelu:
      break;
  }
  const std::string erf = onnx.node("Erf", {onnx.node("Div", {x, onnx.scalar(std::numbers::sqrt2_v<float>)})});
  return onnx.node("Mul", {onnx.node("Mul", {x, onnx.node("Add", {erf, onnx.scalar(1)})}), onnx.scalar(0.5F)});
}

TensorInfo activation(const LayerContext& layer, ir::Activation function) {
  const TensorInfo input = layer.input;
  return layer.add({{input},
                    input,
                    [=](ir::Builder& builder, const Values& x) {
                      return builder.apply(ir::Activate{function, builder.extent(input.stored), x[0]});
                    },
                    [=](OnnxBuilder& onnx, const Names& x) { return activation_in_onnx(onnx, function, x[0]); }});
}

}  // namespace

std::vector<std::string> activation_names() {
  std::vector<std::string> names;
  for (const NamedActivation& named : named_activations) names.emplace_back(named.name);
  names.emplace_back("softmax");
  return names;
}

void list_activation(LayerTypes& types) {
  for (const NamedActivation& named : named_activations) {
    types.push_back({{named.name, named.help}, Takes::anything, [function = named.function](const LayerContext& layer) {
                       return activation(layer, function);
                     }});
  }
}

}  // namespace convoy::layers
