// Multi-head self-attention among an image's positions, with its two projections.

#include "core/ir/ops/attention.hpp"

#include <fmt/core.h>

#include <cmath>

#include "core/layers/parts/product.hpp"

namespace convoy::layers {
namespace {

// The tensors are called "<prefix>weight" and "<prefix>bias".
TensorInfo project(const LayerContext& layer, const TensorInfo& x, int64_t units, const std::string& prefix) {
  const base::ImageShape output = layer.output_shape(units, x.stored.height, x.stored.width);
  const std::vector<int64_t> shape{units, x.stored.channels};
  const int weight = layer.declare({prefix + "weight", shape}, weight_initializer("xavier_uniform", shape));
  const int bias = layer.declare({prefix + "bias", {units}, ir::ParameterRole::bias_or_norm}, {});
  layer.count_flops(2.0 * static_cast<double>(output.count()) * x.stored.channels);
  return at_each_position(layer, x, output.channels, {weight, bias});
}

std::string attention_in_onnx(OnnxBuilder& onnx, const std::string& qkv, base::ImageShape shape, int heads,
                              double scale) {
  const std::string parts = onnx.reshape(qkv, {0, 3, heads, shape.channels / heads, -1});
  const auto part = [&](int64_t index) {
    return onnx.node("Gather", {parts, onnx.integers({}, {index})}, {{"axis", int64_t{1}}});
  };
  const auto flipped = [&](const std::string& x) { return onnx.transpose(x, {0, 1, 3, 2}); };
  const std::string queries = onnx.node("Mul", {flipped(part(0)), onnx.scalar(static_cast<float>(scale))});
  const std::string probabilities = onnx.node("Softmax", {onnx.node("MatMul", {queries, part(1)})});
  const std::string mixed = onnx.node("MatMul", {probabilities, flipped(part(2))});
  return onnx.reshape(flipped(mixed), {0, shape.channels, shape.height, shape.width});
}

TensorInfo attention(const LayerContext& layer) {
  const base::ImageShape shape = layer.input.stored;
  const int heads = layer.count("heads"), tokens = shape.height * shape.width;
  if (shape.channels % heads != 0) {
    layer.fail(fmt::format("heads ({}) must divide its {} channels", heads, shape.channels));
  }
  if (int64_t{tokens} * tokens > most_elements / heads) {
    layer.fail(fmt::format("{} heads over {} positions compare more than {} pairs; make its input smaller", heads,
                           tokens, most_elements));
  }
  const bool as_timm = layer.choice("names") == "timm";
  const int depth = shape.channels / heads;
  const double scale = 1 / std::sqrt(depth);
  const TensorInfo qkv = project(layer, layer.input, int64_t{3} * shape.channels, as_timm ? "qkv." : "in_proj_");
  const TensorInfo mixed = layer.add(
      {{qkv},
       {shape},
       [=](ir::Builder& builder, const Values& x) {
         return builder.apply(ir::Attend{builder.extent({shape.channels, 1, tokens}), heads, scale, x[0]});
       },
       [=](OnnxBuilder& onnx, const Names& x) { return attention_in_onnx(onnx, x[0], shape, heads, scale); }});
  layer.count_flops(4.0 * static_cast<double>(shape.count()) * tokens);
  return project(layer, mixed, shape.channels, as_timm ? "proj." : "out_proj.");
}

}  // namespace

void list_attention(LayerTypes& types) {
  const std::vector<OptionRule> options{
      {"heads", OptionType::integer, "how many heads the channels form", true},
      {"names", OptionType::choice, "whose names its tensors have", false, std::string("torch"), {"torch", "timm"}}};
  types.push_back({{"attention", "self-attention among an image's positions", options}, Takes::images, attention});
}

}  // namespace convoy::layers
