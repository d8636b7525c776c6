// Normalises each sample over groups of neighbouring channels, in training and inference alike.

#include <fmt/core.h>

#include "core/layers/types/norm.hpp"

namespace convoy::layers {
namespace {

class GroupNorm : public Norm {
 public:
  explicit GroupNorm(const Setting& setting) : Norm(setting), groups_(setting.count("groups")) {
    if (channels % groups_ != 0)
      setting.fail(fmt::format("groups ({}) must divide its {} channels", groups_, channels));
  }

  ValueId forward(GraphBuilder& builder, ValueId x) override {
    x_ = x;
    moments_ = builder.per_sample(builder.graph().real_type(), 2 * int64_t{groups_});
    const ValueId y = builder.activation(input.stored);
    emit(builder, ir::GroupNormalize{builder.extent(input.stored), groups_, eps, x, builder.master(scale),
                                     builder.master(shift), y, moments_});
    return y;
  }

  ValueId backward(GraphBuilder& builder, ValueId dy) override {
    const ValueId dx = input.differentiable ? builder.activation(input.stored) : no_value;
    emit(builder,
         ir::GroupNormalizeGradient{builder.extent(input.stored), groups_, eps, dy, x_, moments_, builder.master(scale),
                                    dx, builder.gradient(scale), builder.gradient(shift)});
    return dx;
  }

  // This opset has no group norm, so each group is one instance of an instance norm.
  std::string to_onnx(OnnxBuilder& onnx, const std::string& x) const override {
    const auto filled = [&](float value) { return onnx.constant({{groups_}, std::vector<float>(groups_, value)}); };
    const std::string groups =
        onnx.node("InstanceNormalization", {onnx.reshape(x, {0, groups_, -1}), filled(1), filled(0)},
                  {{"epsilon", static_cast<float>(eps)}});
    std::vector<int64_t> sizes = input.sizes(), per_channel(sizes.size(), 1);
    per_channel[0] = channels;
    sizes.insert(sizes.begin(), 0);
    const std::string scaled =
        onnx.node("Mul", {onnx.reshape(groups, sizes), onnx.reshape(onnx.parameter(scale), per_channel)});
    return onnx.node("Add", {scaled, onnx.reshape(onnx.parameter(shift), per_channel)});
  }

 private:
  int groups_;
  ValueId x_ = no_value, moments_ = no_value;
};

}  // namespace

LayerType group_norm_type() {
  return {{"group_norm",
           "normalises each sample over groups of channels",
           {{"groups", OptionType::integer, "how many groups the channels form", true}, Norm::eps_option()}},
          Takes::ordered,
          make_layer<GroupNorm>};
}

}  // namespace convoy::layers
