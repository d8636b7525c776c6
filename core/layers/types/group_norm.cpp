// Normalises each sample over groups of neighbouring channels, in training and inference alike.

#include "core/ir/ops/group_norm.hpp"

#include <fmt/core.h>

#include "core/layers/parts/norm.hpp"

namespace convoy::layers {
namespace {

// This opset has no group norm, so each group is one instance of an instance norm.
std::string group_norm_in_onnx(OnnxBuilder& onnx, const std::string& x, const Norm& norm, int groups,
                               std::vector<int64_t> sizes) {
  const auto filled = [&](float value) { return onnx.constant({{groups}, std::vector<float>(groups, value)}); };
  const std::string normalized =
      onnx.node("InstanceNormalization", {onnx.reshape(x, {0, groups, -1}), filled(1), filled(0)},
                {{"epsilon", static_cast<float>(norm.eps)}});
  std::vector<int64_t> per_channel(sizes.size(), 1);
  per_channel[0] = norm.shape.channels;
  sizes.insert(sizes.begin(), 0);
  const std::string scaled =
      onnx.node("Mul", {onnx.reshape(normalized, sizes), onnx.reshape(onnx.parameter(norm.scale), per_channel)});
  return onnx.node("Add", {scaled, onnx.reshape(onnx.parameter(norm.shift), per_channel)});
}

TensorInfo group_norm(const LayerContext& layer) {
  const Norm norm = Norm::declare(layer);
  const int groups = layer.count("groups");
  if (norm.shape.channels % groups != 0) {
    layer.fail(fmt::format("groups ({}) must divide its {} channels", groups, norm.shape.channels));
  }
  return layer.add({{layer.input},
                    layer.input,
                    [=](ir::Builder& builder, const Values& x) {
                      return builder.apply(ir::GroupNormalize{builder.extent(norm.shape), groups, norm.eps, x[0],
                                                              builder.master(norm.scale), builder.master(norm.shift)});
                    },
                    [=, sizes = layer.input.sizes()](OnnxBuilder& onnx, const Names& x) {
                      return group_norm_in_onnx(onnx, x[0], norm, groups, sizes);
                    }});
}

}  // namespace

void list_group_norm(LayerTypes& types) {
  types.push_back({{"group_norm",
                    "normalises each sample over groups of channels",
                    {{"groups", OptionType::integer, "how many groups the channels form", true}, Norm::eps_option()}},
                   Takes::ordered,
                   group_norm});
}

}  // namespace convoy::layers
