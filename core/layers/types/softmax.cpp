// Softmax over features, or over each pixel's channels. Cross-entropy takes the place of a final one.

#include "core/layers/layer.hpp"

namespace convoy::layers {
namespace {

class SoftmaxLayer : public Layer {
 public:
  using Layer::Layer;

  ValueId forward(GraphBuilder& builder, ValueId x) override {
    y_ = builder.activation(input.stored);
    emit(builder, ir::Softmax{builder.extent(input.stored), x, y_});
    return y_;
  }

  ValueId backward(GraphBuilder& builder, ValueId dy) override {
    const ValueId dx = builder.activation(input.stored);
    emit(builder, ir::SoftmaxGradient{builder.extent(input.stored), dy, y_, dx});
    return dx;
  }

  std::string to_onnx(OnnxBuilder& onnx, const std::string& x) const override {
    return onnx.node("Softmax", {x}, {{"axis", int64_t{1}}});
  }

  bool is_softmax() const override { return true; }

 private:
  ValueId y_ = no_value;
};

}  // namespace

LayerType softmax_type() {
  return {{"softmax", "probabilities over features or channels"}, Takes::ordered, make_layer<SoftmaxLayer>};
}

}  // namespace convoy::layers
