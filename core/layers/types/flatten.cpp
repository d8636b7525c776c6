// Images as features in C, H, W order. It emits no op: see Signal::out_of_order.

#include "core/layers/layer.hpp"

namespace convoy::layers {
namespace {

class Flatten : public Layer {
 public:
  explicit Flatten(const Setting& setting) : Layer(setting) { output.flat = true; }

  ValueId forward(GraphBuilder& /*builder*/, ValueId x) override { return x; }
  ValueId backward(GraphBuilder& /*builder*/, ValueId dy) override { return dy; }
  std::string to_onnx(OnnxBuilder& onnx, const std::string& x) const override {
    return input.flat ? x : onnx.node("Flatten", {x});
  }
};

}  // namespace

LayerType flatten_type() {
  return {{"flatten", "images as features, in C, H, W order"}, Takes::anything, make_layer<Flatten>};
}

}  // namespace convoy::layers
