// A convolution of the model's input, whose fixed filters whiten its patches. core/data/whitening.cpp finds them.

#include <fmt/core.h>

#include "core/layers/parts/product.hpp"
#include "core/layers/parts/window.hpp"

namespace convoy::layers {
namespace {

constexpr int64_t largest_patch = 256;  // the time to find the filters grows with its cube

// The filters for patches that are white already: each value, and then its negative.
Initializer unwhitened(size_t patch) {
  return {.overlay = [patch](std::span<float> filters) {
    for (size_t i = 0; i < patch; ++i) {
      filters[i * patch + i] = 1;
      filters[(patch + i) * patch + i] = -1;
    }
  }};
}

TensorInfo whiten(const LayerContext& layer) {
  if (layer.input.node != model_input) layer.fail("it must read the model's input; make it the first layer");
  Sliding sliding{layer.size("kernel"), layer.size("stride")};
  sliding.read_padding(layer);
  const int channels = layer.input.stored.channels;
  const int64_t taps = int64_t{sliding.size[0]} * sliding.size[1];
  if (taps > largest_patch / channels) {
    layer.fail(
        fmt::format("a patch may have at most {} values, over all channels; use a smaller kernel", largest_patch));
  }
  const int filters = static_cast<int>(2 * taps * channels);
  const base::ImageShape output = sliding.output_shape(layer, filters);
  const ir::Parameter weight{
      .name = "weight", .shape = {filters, channels, sliding.size[0], sliding.size[1]}, .taps = taps, .frozen = true};
  ProductParameters parameters{layer.declare(weight, unwhitened(filters / 2))};
  if (layer.boolean("bias")) parameters.bias = layer.declare({"bias", {filters}, ir::ParameterRole::bias_or_norm}, {});
  layer.model.whitenings.push_back({parameters.weight, layer.positive_real("eps")});
  layer.count_flops(static_cast<double>(output.count()) * filters);
  return layer.add({{layer.input},
                    {output},
                    convolution({.window = sliding.window()}, layer.input.stored, output, parameters),
                    [=](OnnxBuilder& onnx, const Names& x) {
                      return onnx.node("Conv", parameters.onnx_inputs(onnx, x[0]), sliding.onnx_attributes());
                    }});
}

}  // namespace

void list_whiten(LayerTypes& types) {
  std::vector<OptionRule> options = product_options({
      {"kernel", OptionType::size, "the size of a patch", true},
      {"stride", OptionType::size, "the step between patches", false, int64_t{1}},
      {"padding", OptionType::padding, "zeros around the input", false, int64_t{0}, {"same", "valid"}},
      {"eps", OptionType::real, "added to each eigenvalue", false, 5e-4},
  });
  std::erase_if(options, [](const OptionRule& rule) { return rule.name == "init"; });
  types.push_back(
      {{"whiten", "a fixed convolution that whitens patches of the training images", options}, Takes::images, whiten});
}

}  // namespace convoy::layers
