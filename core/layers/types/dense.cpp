// A fully connected layer, run as a 1x1 convolution. It reads a flattened image as it lies: the device holds the
// weight's columns in that same order.

#include <fmt/core.h>

#include "core/layers/types/product.hpp"

namespace convoy::layers {
namespace {

class Dense : public Product {
 public:
  explicit Dense(const Setting& setting) : Product(setting) {
    const int64_t features = input.stored.count(), pixels = features / input.stored.channels;
    if (!input.flat && pixels > 1) {
      setting.fail(fmt::format(
          "it needs features, but its input is {} images; put flatten or global_avg_pool before it", input.text()));
    }
    const int units = setting.count("units");
    output.stored = {units};
    output.flat = true;
    declare(setting, {}, {units, features}, pixels);
  }

  std::string to_onnx(OnnxBuilder& onnx, const std::string& x) const override {
    return onnx.node("Gemm", onnx_inputs(onnx, input.flat ? x : onnx.node("Flatten", {x})), {{"transB", int64_t{1}}});
  }
};

}  // namespace

LayerType dense_type() {
  return {{"dense", "a fully connected layer",
           Product::options_with({{"units", OptionType::integer, "the number of outputs", true}})},
          Takes::anything,
          make_layer<Dense>};
}

}  // namespace convoy::layers
