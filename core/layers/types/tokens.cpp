// What a vision transformer needs around its blocks. A sequence of tokens is an image of one row.

#include "core/ir/ops/add.hpp"
#include "core/ir/ops/channels.hpp"
#include "core/layers/parts/conform.hpp"
#include "core/layers/parts/learned.hpp"

namespace convoy::layers {
namespace {

Initializer embedding_start() { return {.noise = Initializer::Noise::normal, .deviation = 0.02}; }

TensorInfo add_embedding(const LayerContext& layer, const ir::Parameter& parameter, Spread how) {
  const int weight = layer.declare(parameter, embedding_start());
  return combine<ir::Add>(layer, {spread(layer, weight, layer.input, how), layer.input}, "Add");
}

TensorInfo position_embedding(const LayerContext& layer) {
  return add_embedding(layer, {"weight", layer.input.sizes()}, Spread::channels_first);
}

TensorInfo token_embedding(const LayerContext& layer) {
  const base::ImageShape shape = layer.input.stored;
  return add_embedding(layer, {"", {1, shape.count() / shape.channels, shape.channels}}, Spread::channels_last);
}

// The first column of a sequence.
std::string first_in_onnx(OnnxBuilder& onnx, const std::string& x, int channels) {
  const std::string first = onnx.integers({}, {0});
  return onnx.node("Gather", {onnx.reshape(x, {0, channels, -1}), first}, {{"axis", int64_t{2}}});
}

TensorInfo class_token(const LayerContext& layer) {
  const base::ImageShape input = layer.input.stored;
  const int channels = input.channels;
  const base::ImageShape output = layer.output_shape(channels, 1, input.count() / channels + 1);
  const int weight = layer.declare({"", {1, 1, channels}}, embedding_start());
  return layer.add(
      {{spread(layer, weight, {{channels}}, Spread::by_channel), layer.input},
       {output},
       [=](ir::Builder& builder, const Values& x) {
         const int count = static_cast<int>(output.count());
         return builder.apply(ir::JoinChannels{builder.extent({count}), x, {channels, count - channels}});
       },
       [=](OnnxBuilder& onnx, const Names& x) {
         const std::string batch = onnx.node("Shape", {x[1]}, {{"end", int64_t{1}}});
         const std::string sizes = onnx.node("Concat", {batch, onnx.integers({3}, {1, 1, 1})}, {{"axis", int64_t{0}}});
         return onnx.node("Concat", {onnx.node("Expand", {x[0], sizes}), onnx.reshape(x[1], {0, channels, 1, -1})},
                          {{"axis", int64_t{3}}});
       }});
}

TensorInfo first_token(const LayerContext& layer) {
  const base::ImageShape input = layer.input.stored, output{input.channels};
  return layer.add({{layer.input},
                    {output, true},
                    [=](ir::Builder& builder, const Values& x) {
                      const ir::View first{.axes = {{input.channels, 1}}};
                      return builder.apply(ir::Gather{{builder.extent(input), builder.extent(output), first}, x[0]});
                    },
                    [=](OnnxBuilder& onnx, const Names& x) { return first_in_onnx(onnx, x[0], input.channels); }});
}

}  // namespace

void list_tokens(LayerTypes& types) {
  types.push_back({{"position_embedding", "adds a learned image"}, Takes::images, position_embedding});
  types.push_back({{"token_embedding", "a position embedding with ViT's tensor"}, Takes::images, token_embedding});
  types.push_back({{"class_token", "the positions as one row, after a learned one"}, Takes::images, class_token});
  types.push_back({{"first_token", "the first position's channels, as features"}, Takes::images, first_token});
}

}  // namespace convoy::layers
