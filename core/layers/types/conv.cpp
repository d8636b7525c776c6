// Two-dimensional convolution. The weight is [filters][channels / groups][height][width] in files.

#include <fmt/core.h>

#include <algorithm>

#include "core/layers/parts/product.hpp"
#include "core/layers/parts/window.hpp"

namespace convoy::layers {
namespace {

// In the order of config::ConvAlgorithm.
std::vector<std::string> algorithm_names() { return {"auto", "direct", "im2col", "implicit_gemm", "winograd"}; }

config::ConvAlgorithm algorithm_named(const std::string& name) {
  const std::vector<std::string> names = algorithm_names();
  return static_cast<config::ConvAlgorithm>(std::ranges::find(names, name) - names.begin());
}

TensorInfo conv(const LayerContext& layer) {
  Sliding sliding{layer.size("kernel"), layer.size("stride"), layer.size("dilation")};
  const int groups = layer.count("groups"), filters = layer.count("filters"), channels = layer.input.stored.channels;
  if (channels % groups != 0 || filters % groups != 0) {
    layer.fail(fmt::format("groups ({}) must divide both its {} input channels and its {} filters", groups, channels,
                           filters));
  }
  sliding.read_padding(layer);
  const base::ImageShape output = sliding.output_shape(layer, filters);
  const ir::Window window = sliding.window();
  const ProductParameters parameters = declare_product(layer, {filters, channels / groups, window.height, window.width},
                                                       window.taps(), filters, output.count() / filters);
  const ir::ConvShape shape{
      .window = window, .groups = groups, .algorithm = algorithm_named(layer.choice("algorithm"))};
  return layer.add({{layer.input},
                    {output},
                    convolution(shape, layer.input.stored, output, parameters),
                    [=](OnnxBuilder& onnx, const Names& x) {
                      OnnxGraph::Attributes attributes = sliding.onnx_attributes();
                      attributes["dilations"] = std::vector<int64_t>{sliding.dilation[0], sliding.dilation[1]};
                      attributes["group"] = int64_t{groups};
                      return onnx.node("Conv", parameters.onnx_inputs(onnx, x[0]), attributes);
                    }});
}

}  // namespace

void list_conv(LayerTypes& types) {
  std::vector<OptionRule> options = product_options({
      {"filters", OptionType::integer, "the number of output channels", true},
      {"kernel", OptionType::size, "the window's size", true},
      {"stride", OptionType::size, "the step between windows", false, int64_t{1}},
      {"padding", OptionType::padding, "zeros around the input", false, int64_t{0}, {"same", "valid"}},
      {"dilation", OptionType::size, "the step between a window's taps", false, int64_t{1}},
      {"groups", OptionType::integer, "independent groups of channels", false, int64_t{1}},
  });
  options.push_back({"algorithm", OptionType::choice, "overrides train.conv_algorithm", false, std::string("auto"),
                     algorithm_names()});
  types.push_back({{"conv", "two-dimensional convolution", options}, Takes::images, conv});
}

}  // namespace convoy::layers
