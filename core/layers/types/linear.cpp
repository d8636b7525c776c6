// A dense layer applied at each position: a 1x1 convolution whose weight is [units][channels], as nn.Linear's.

#include "core/layers/parts/product.hpp"

namespace convoy::layers {
namespace {

TensorInfo linear(const LayerContext& layer) {
  const base::ImageShape input = layer.input.stored;
  const int units = layer.count("units");
  return at_each_position(layer, layer.input, units,
                          declare_product(layer, {units, input.channels}, 1, units, input.count() / input.channels));
}

}  // namespace

void list_linear(LayerTypes& types) {
  types.push_back({{"linear", "a dense layer at each position",
                    product_options({{"units", OptionType::integer, "the number of output channels", true}})},
                   Takes::images,
                   linear});
}

}  // namespace convoy::layers
