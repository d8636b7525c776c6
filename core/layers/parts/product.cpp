#include "core/layers/parts/product.hpp"

#include <algorithm>
#include <cmath>

#include "core/ir/ops/convolution.hpp"

namespace convoy::layers {
namespace {

// In each group, filter i passes on channel i, as under PyTorch's dirac_. Filters beyond the channels would be dead at
// zero, so they are random, with the same norm.
Initializer dirac_initializer(const std::vector<int64_t>& shape, int64_t groups) {
  const int64_t filters = shape[0], channels = shape[1];
  const int64_t height = shape.size() > 2 ? shape[2] : 1, width = shape.size() > 2 ? shape[3] : 1;
  const int64_t taps = height * width, size = channels * taps;
  return {.noise = Initializer::Noise::normal,
          .deviation = 1 / std::sqrt(static_cast<double>(size)),
          .overlay = [=](std::span<float> weights) {
            for (int64_t filter = 0; filter < filters; ++filter) {
              const int64_t channel = filter % (filters / groups);
              if (channel >= channels) continue;
              std::ranges::fill(weights.subspan(filter * size, size), 0.0F);
              weights[filter * size + channel * taps + height / 2 * width + width / 2] = 1;
            }
          }};
}

}  // namespace

std::vector<OptionRule> product_options(std::vector<OptionRule> own) {
  own.push_back({"bias", OptionType::boolean, "whether to add a learned bias", false, true});
  own.push_back({"activation", OptionType::choice, "applied to the result", false, {}, activation_names()});
  own.push_back({"init",
                 OptionType::choice,
                 "how the weights start",
                 false,
                 std::string("he_normal"),
                 {"he_normal", "he_uniform", "xavier_normal", "xavier_uniform", "zeros", "dirac"}});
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
  const std::string& init = layer.choice("init");
  const Initializer start = init == "dirac"
                                ? dirac_initializer(weight_shape, layer.has("groups") ? layer.count("groups") : 1)
                                : weight_initializer(init, weight_shape);
  ProductParameters parameters{layer.declare({.name = "weight", .shape = weight_shape, .taps = taps}, start)};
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
