// max_pool, avg_pool and global_avg_pool. Padding never wins a maximum, and it counts in an average.

#include <fmt/core.h>

#include "core/layers/types/window.hpp"

namespace convoy::layers {
namespace {

class Pooling : public Layer {
 public:
  ValueId forward(GraphBuilder& builder, ValueId x) override {
    shape_ = {kind_, builder.extent(input.stored), builder.extent(output.stored), sliding.window()};
    if (kind_ == ir::PoolKind::max && builder.training() && input.differentiable) {
      choice_ =
          builder.per_sample(shape_.window.taps() > 256 ? base::DType::i32 : base::DType::u8, output.stored.count());
    }
    const ValueId y = builder.activation(output.stored);
    emit(builder, ir::Pool{shape_, x, y, choice_});
    return y;
  }

  ValueId backward(GraphBuilder& builder, ValueId dy) override {
    const ValueId dx = builder.activation(input.stored);
    emit(builder, ir::PoolGradient{shape_, dy, choice_, dx});
    return dx;
  }

 protected:
  Pooling(const Setting& setting, ir::PoolKind kind) : Layer(setting), kind_(kind) {}

  Sliding sliding;

 private:
  ir::PoolKind kind_;
  ir::PoolShape shape_;
  ValueId choice_ = no_value;
};

template <ir::PoolKind kind>
class WindowPool : public Pooling {
 public:
  explicit WindowPool(const Setting& setting) : Pooling(setting, kind) {
    sliding.size = setting.size("size");
    sliding.stride = setting.has("stride") ? setting.size("stride") : sliding.size;
    sliding.read_padding(setting);
    if (sliding.pad_before[0] > sliding.size[0] / 2 || sliding.pad_before[1] > sliding.size[1] / 2) {
      setting.fail(fmt::format("padding of {}x{} is more than half of its {}x{} window; use less",
                               sliding.pad_before[0], sliding.pad_before[1], sliding.size[0], sliding.size[1]));
    }
    output.stored = sliding.output_shape(setting, input.stored.channels);
  }

  std::string to_onnx(OnnxBuilder& onnx, const std::string& x) const override {
    formats::OnnxGraph::Attributes attributes = sliding.onnx_attributes();
    if (kind == ir::PoolKind::max) return onnx.node("MaxPool", {x}, attributes);
    attributes["count_include_pad"] = int64_t{1};
    return onnx.node("AveragePool", {x}, attributes);
  }
};

class GlobalAveragePool : public Pooling {
 public:
  explicit GlobalAveragePool(const Setting& setting) : Pooling(setting, ir::PoolKind::average) {
    sliding.size = sliding.stride = {input.stored.height, input.stored.width};
    output.stored = {input.stored.channels};
    output.flat = true;
  }

  std::string to_onnx(OnnxBuilder& onnx, const std::string& x) const override {
    return onnx.node("Flatten", {onnx.node("GlobalAveragePool", {x})});
  }
};

std::vector<OptionRule> window_pool_options() {
  return {{"size", OptionType::size, "the window's size", true},
          {"stride", OptionType::size, "the step between windows; the size by default"},
          {"padding", OptionType::size, "added around the input; at most half the size", false, int64_t{0}}};
}

}  // namespace

LayerType max_pool_type() {
  return {{"max_pool", "each window's largest value", window_pool_options()},
          Takes::images,
          make_layer<WindowPool<ir::PoolKind::max>>};
}

LayerType avg_pool_type() {
  return {{"avg_pool", "each window's mean, padding included", window_pool_options()},
          Takes::images,
          make_layer<WindowPool<ir::PoolKind::average>>};
}

LayerType global_avg_pool_type() {
  return {{"global_avg_pool", "each channel's mean, as features"}, Takes::images, make_layer<GlobalAveragePool>};
}

}  // namespace convoy::layers
