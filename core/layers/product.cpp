#include "core/layers/product.hpp"

#include <cmath>

#include "core/ir/ops/convolution.hpp"

namespace convoy::layers {

std::vector<OptionRule> product_options(std::vector<OptionRule> own) {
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

Initializer weight_initializer(const std::string& init, const std::vector<int64_t>& shape) {
  if (init == "zeros") return {};
  double window = 1;
  for (size_t axis = 2; axis < shape.size(); ++axis) window *= static_cast<double>(shape[axis]);
  const double fan_in = window * static_cast<double>(shape[1]), fan_out = window * static_cast<double>(shape[0]);
  return {.noise = init.ends_with("normal") ? Initializer::Noise::normal : Initializer::Noise::uniform,
          .deviation = std::sqrt(2 / (init.starts_with("he") ? fan_in : fan_in + fan_out))};
}

Names ProductParameters::onnx_inputs(const OnnxBuilder& onnx, const std::string& x) const {
  Names inputs{x, onnx.parameter(weight)};
  if (bias != ir::no_parameter) inputs.push_back(onnx.parameter(bias));
  return inputs;
}

ProductParameters declare_product(const LayerContext& layer, const std::vector<int64_t>& weight_shape, int64_t taps,
                                  int filters, int64_t positions) {
  ProductParameters parameters{layer.declare({.name = "weight", .shape = weight_shape, .taps = taps},
                                             weight_initializer(layer.choice("init"), weight_shape))};
  if (layer.boolean("bias")) parameters.bias = layer.declare({"bias", {filters}, ir::ParameterRole::bias_or_norm}, {});
  const auto weights = static_cast<double>(layer.model.parameters[parameters.weight].count());
  layer.count_flops(2 * weights * static_cast<double>(positions));
  return parameters;
}

decltype(Node::lower) convolution(const ir::ConvShape& shape, base::ImageShape input, base::ImageShape output,
                                  const ProductParameters& parameters) {
  return [=](ir::Builder& builder, const Values& x) {
    const ir::ConvShape sized{builder.extent(input), builder.extent(output), shape.window, shape.groups,
                              shape.algorithm};
    return builder.apply(
        ir::Convolve{sized, x[0], builder.operand(parameters.weight), builder.master(parameters.bias)});
  };
}

decltype(Node::lower) transposed_convolution(const ir::ConvShape& shape, base::ImageShape input,
                                             base::ImageShape output, int weight) {
  return [=](ir::Builder& builder, const Values& x) {
    const ir::ConvShape back{builder.extent(output), builder.extent(input), shape.window, shape.groups};
    return builder.apply(ir::ConvDataGradient{back, x[0], builder.operand(weight)});
  };
}

TensorInfo at_each_position(const LayerContext& layer, const TensorInfo& x, int units,
                            const ProductParameters& parameters) {
  const base::ImageShape input = x.stored, output = layer.output_shape(units, input.height, input.width);
  return layer.add(
      {{x}, {output}, convolution({}, input, output, parameters), [=](OnnxBuilder& onnx, const Names& names) {
         Names inputs = parameters.onnx_inputs(onnx, names[0]);
         inputs[1] = onnx.reshape(inputs[1], {units, input.channels, 1, 1});
         return onnx.node("Conv", inputs);
       }});
}

}  // namespace convoy::layers
