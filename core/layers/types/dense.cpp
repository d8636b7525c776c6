// A fully connected layer, run as a 1x1 convolution. It reads a flattened image as it lies: the device holds the
// weight's columns in that same order.

#include <fmt/core.h>

#include "core/layers/parts/conform.hpp"
#include "core/layers/parts/product.hpp"

namespace convoy::layers {
namespace {

TensorInfo dense(const LayerContext& layer) {
  const int64_t features = layer.input.stored.count(), pixels = features / layer.input.stored.channels;
  if (!layer.input.flat && pixels > 1) {
    layer.fail(fmt::format("it needs features, but its input is {} images; put flatten or global_avg_pool before it",
                           layer.input.text()));
  }
  const int units = layer.count("units");
  const ProductParameters parameters = declare_product(layer, {units, features}, pixels, units, 1);
  return layer.add({{as_features(layer, layer.input)},
                    {{units}, true},
                    convolution({}, layer.input.shape(), {units}, parameters),
                    [=](OnnxBuilder& onnx, const Names& x) {
                      return onnx.node("Gemm", parameters.onnx_inputs(onnx, x[0]), {{"transB", int64_t{1}}});
                    }});
}

}  // namespace

void list_dense(LayerTypes& types) {
  types.push_back({{"dense", "a fully connected layer",
                    product_options({{"units", OptionType::integer, "the number of outputs", true}})},
                   Takes::anything,
                   dense});
}

}  // namespace convoy::layers
