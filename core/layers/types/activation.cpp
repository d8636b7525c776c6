// The activations that work on one value at a time, by PyTorch's definitions.

#include "core/layers/types/activation.hpp"

#include <numbers>

#include "core/layers/layer.hpp"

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
};

class ActivationLayer : public Layer {
 public:
  ActivationLayer(const Setting& setting, ir::Activation function) : Layer(setting), function_(function) {}

  ValueId forward(GraphBuilder& builder, ValueId x) override {
    const ValueId y = builder.activation(input.stored);
    emit(builder, ir::Activate{function_, builder.extent(input.stored), x, y});
    saved_ = ir::gradient_needs_input(function_) ? x : y;
    return y;
  }

  ValueId backward(GraphBuilder& builder, ValueId dy) override {
    const ValueId dx = builder.activation(input.stored);
    emit(builder, ir::ActivateGradient{function_, builder.extent(input.stored), dy, saved_, dx});
    return dx;
  }

  std::string to_onnx(OnnxBuilder& onnx, const std::string& x) const override {
    switch (function_) {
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
      case ir::Activation::gelu:
        break;
    }
    const std::string erf = onnx.node("Erf", {onnx.node("Div", {x, onnx.scalar(std::numbers::sqrt2_v<float>)})});
    return onnx.node("Mul", {onnx.node("Mul", {x, onnx.node("Add", {erf, onnx.scalar(1)})}), onnx.scalar(0.5F)});
  }

 private:
  ir::Activation function_;
  ValueId saved_ = no_value;
};

}  // namespace

std::vector<std::string> activation_names() {
  std::vector<std::string> names;
  for (const NamedActivation& activation : named_activations) names.emplace_back(activation.name);
  names.emplace_back("softmax");
  return names;
}

std::vector<LayerType> activation_types() {
  std::vector<LayerType> types;
  for (const NamedActivation& activation : named_activations) {
    const auto make = [function = activation.function](const Setting& setting) {
      return std::make_unique<ActivationLayer>(setting, function);
    };
    types.push_back({{activation.name, activation.help}, Takes::anything, make});
  }
  return types;
}

}  // namespace convoy::layers
