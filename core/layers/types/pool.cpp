// max_pool, avg_pool and global_avg_pool. Padding never wins a maximum, and it counts in an average.

#include "core/ir/ops/pool.hpp"

#include <fmt/core.h>

#include "core/layers/parts/window.hpp"

namespace convoy::layers {
namespace {

decltype(Node::lower) pooling(ir::PoolKind kind, base::ImageShape input, base::ImageShape output,
                              const ir::Window& window) {
  return [=](ir::Builder& builder, const Values& x) {
    return builder.apply(ir::Pool{{kind, builder.extent(input), builder.extent(output), window}, x[0]});
  };
}

template <ir::PoolKind kind>
TensorInfo window_pool(const LayerContext& layer) {
  Sliding sliding{layer.size("size"), layer.size(layer.has("stride") ? "stride" : "size")};
  sliding.read_padding(layer);
  if (sliding.pad_before[0] > sliding.size[0] / 2 || sliding.pad_before[1] > sliding.size[1] / 2) {
    layer.fail(fmt::format("padding of {}x{} is more than half of its {}x{} window; use less", sliding.pad_before[0],
                           sliding.pad_before[1], sliding.size[0], sliding.size[1]));
  }
  const base::ImageShape output = sliding.output_shape(layer, layer.input.stored.channels);
  return layer.add({{layer.input},
                    {output},
                    pooling(kind, layer.input.stored, output, sliding.window()),
                    [=](OnnxBuilder& onnx, const Names& x) {
                      OnnxGraph::Attributes attributes = sliding.onnx_attributes();
                      if (kind == ir::PoolKind::max) return onnx.node("MaxPool", x, attributes);
                      attributes["count_include_pad"] = int64_t{1};
                      return onnx.node("AveragePool", x, attributes);
                    }});
}

TensorInfo global_avg_pool(const LayerContext& layer) {
  const base::ImageShape input = layer.input.stored, output{input.channels};
  return layer.add(
      {{layer.input},
       {output, true},
       pooling(ir::PoolKind::average, input, output, {input.height, input.width, input.height, input.width}),
       [](OnnxBuilder& onnx, const Names& x) { return onnx.node("Flatten", {onnx.node("GlobalAveragePool", x)}); }});
}

}  // namespace

void list_pool(LayerTypes& types) {
  const std::vector<OptionRule> options{
      {"size", OptionType::size, "the window's size", true},
      {"stride", OptionType::size, "the step between windows; the size by default"},
      {"padding", OptionType::size, "added around the input; at most half the size", false, int64_t{0}}};
  types.push_back(
      {{"max_pool", "each window's largest value", options}, Takes::images, window_pool<ir::PoolKind::max>});
  types.push_back({{"avg_pool", "each window's mean, padding included", options},
                   Takes::images,
                   window_pool<ir::PoolKind::average>});
  types.push_back({{"global_avg_pool", "each channel's mean, as features"}, Takes::images, global_avg_pool});
}

}  // namespace convoy::layers
