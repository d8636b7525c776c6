// While training, zeroes a share of the values and scales up the rest. No mask is stored: backward draws it again.

#include <fmt/core.h>

#include "core/layers/layer.hpp"

namespace convoy::layers {
namespace {

class DropoutLayer : public Layer {
 public:
  explicit DropoutLayer(const Setting& setting) : Layer(setting), rate_(setting.real("rate")) {
    if (rate_ < 0 || static_cast<float>(rate_) >= 1)
      setting.fail(fmt::format("rate must be at least 0 and below 1, not {}", rate_));
  }

  ValueId forward(GraphBuilder& builder, ValueId x) override {
    stream_ = builder.next_dropout_stream();
    return drop(builder, x);
  }
  ValueId backward(GraphBuilder& builder, ValueId dy) override { return drop(builder, dy); }
  std::string to_onnx(OnnxBuilder& /*onnx*/, const std::string& x) const override { return x; }

 private:
  ValueId drop(GraphBuilder& builder, ValueId x) const {
    if (!builder.training() || rate_ == 0) return x;
    const ValueId y = builder.activation(input.stored);
    emit(builder, ir::Dropout{builder.extent(input.stored), rate_, stream_, x, y});
    return y;
  }

  double rate_;
  int stream_ = 0;
};

}  // namespace

LayerType dropout_type() {
  return {
      {"dropout", "zeroes values at random while training", {{"rate", OptionType::real, "the share to zero", true}}},
      Takes::anything,
      make_layer<DropoutLayer>};
}

}  // namespace convoy::layers
