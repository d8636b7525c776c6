#include "core/layers/types/product.hpp"

#include <cmath>

#include "core/layers/types/activation.hpp"

namespace convoy::layers {
namespace {

// Fans are counted as PyTorch counts them.
Start weight_start(const std::string& init, const std::vector<int64_t>& shape) {
  if (init == "zeros") return {};
  double window = 1;
  for (size_t axis = 2; axis < shape.size(); ++axis) window *= static_cast<double>(shape[axis]);
  const double fan_in = window * static_cast<double>(shape[1]), fan_out = window * static_cast<double>(shape[0]);
  return {.noise = init.ends_with("normal") ? Start::Noise::normal : Start::Noise::uniform,
          .deviation = std::sqrt(2 / (init.starts_with("he") ? fan_in : fan_in + fan_out))};
}

}  // namespace

std::vector<OptionRule> Product::options_with(std::vector<OptionRule> own) {
  own.push_back({"bias", OptionType::boolean, "whether to add a learned bias", false, true});
  own.push_back({"activation", OptionType::choice, "applied to the result", false, {}, activation_names()});
  own.push_back({"init",
                 OptionType::choice,
                 "how the weights start",
                 false,
                 std::string("he_normal"),
                 {"he_normal", "he_uniform", "xavier_normal", "xavier_uniform", "zeros"}});
  return own;
}

void Product::declare(const Setting& setting, const ir::ConvShape& shape, const std::vector<int64_t>& weight_shape,
                      int64_t taps) {
  shape_ = shape;
  weight_ = setting.declare({.name = "weight", .shape = weight_shape, .taps = taps},
                            weight_start(setting.choice("init"), weight_shape));
  if (setting.boolean("bias"))
    bias_ = setting.declare({"bias", {weight_shape[0]}, ir::ParameterRole::bias_or_norm}, {});
  const auto weights = static_cast<double>(setting.inventory.parameters[weight_].count());
  setting.count_flops(2 * weights * output.stored.height * output.stored.width);
}

ValueId Product::forward(GraphBuilder& builder, ValueId x) {
  x_ = x;
  shape_.input = builder.extent(input.shape());
  shape_.output = builder.extent(output.stored);
  const ValueId y = builder.activation(output.stored);
  emit(builder, ir::Convolve{shape_, x, builder.operand(weight_), builder.master(bias_), y});
  return y;
}

ValueId Product::backward(GraphBuilder& builder, ValueId dy) {
  ValueId dweight = builder.gradient(weight_);
  const ValueId dbias = builder.gradient(bias_);
  // One op finds both, so a frozen weight's gradient goes to a temporary when the bias alone learns.
  if (dweight == no_value && dbias != no_value) dweight = builder.reals(shape_.weight_count());
  if (dweight != no_value) emit(builder, ir::ConvWeightGradient{shape_, x_, dy, dweight, dbias});
  if (!input.differentiable) return no_value;
  const ValueId dx = builder.activation(input.stored);
  emit(builder, ir::ConvDataGradient{shape_, dy, builder.operand(weight_), dx});
  return dx;
}

std::vector<std::string> Product::onnx_inputs(const OnnxBuilder& onnx, const std::string& x) const {
  std::vector<std::string> inputs{x, onnx.parameter(weight_)};
  if (bias_ != no_parameter) inputs.push_back(onnx.parameter(bias_));
  return inputs;
}

}  // namespace convoy::layers
