// Transposed convolution: the data gradient of the convolution that leads back from its output to its input.
// The weight is [channels][filters][height][width] in files.

#include <fmt/core.h>

#include "core/ir/ops/add.hpp"
#include "core/layers/parts/conform.hpp"
#include "core/layers/parts/learned.hpp"
#include "core/layers/parts/product.hpp"
#include "core/layers/parts/window.hpp"

namespace convoy::layers {
namespace {

TensorInfo conv_transpose(const LayerContext& layer) {
  Sliding sliding{layer.size("kernel"), layer.size("stride")};
  sliding.read_padding(layer);
  const std::array<int, 2> extra = layer.size("output_padding", 0);
  if (extra[0] >= sliding.stride[0] || extra[1] >= sliding.stride[1]) {
    layer.fail(fmt::format("output_padding ({}x{}) must be less than its stride ({}x{})", extra[0], extra[1],
                           sliding.stride[0], sliding.stride[1]));
  }
  const auto grown = [&](int64_t side, size_t axis) {
    return (side - 1) * sliding.stride[axis] - int64_t{2} * sliding.pad_before[axis] + sliding.size[axis] + extra[axis];
  };
  const int filters = layer.count("filters");
  const base::ImageShape input = layer.input.stored;
  const base::ImageShape output = layer.output_shape(filters, grown(input.height, 0), grown(input.width, 1));
  const ir::Window window = sliding.window();
  const ProductParameters parameters =
      declare_product(layer, {input.channels, filters, window.height, window.width},
                      int64_t{window.height} * window.width, filters, input.count() / input.channels);
  const TensorInfo y =
      layer.add({{layer.input},
                 {output},
                 transposed_convolution({.window = window}, input, output, parameters.weight),
                 [=](OnnxBuilder& onnx, const Names& x) {
                   OnnxGraph::Attributes attributes = sliding.onnx_attributes();
                   attributes["output_padding"] = std::vector<int64_t>{extra[0], extra[1]};
                   return onnx.node("ConvTranspose", {x[0], onnx.parameter(parameters.weight)}, attributes);
                 }});
  if (parameters.bias == ir::no_parameter) return y;
  return combine<ir::Add>(layer, {spread(layer, parameters.bias, y, Spread::by_channel), y}, "Add");
}

}  // namespace

void list_conv_transpose(LayerTypes& types) {
  const std::vector<OptionRule> options = product_options({
      {"filters", OptionType::integer, "the number of output channels", true},
      {"kernel", OptionType::size, "the window's size", true},
      {"stride", OptionType::size, "how much the image grows", false, int64_t{1}},
      {"padding", OptionType::size, "cut from each edge of the output", false, int64_t{0}},
      {"output_padding", OptionType::size, "added at the output's far edges", false, int64_t{0}},
  });
  types.push_back({{"conv_transpose", "transposed convolution", options}, Takes::images, conv_transpose});
}

}  // namespace convoy::layers
