#include "core/backends/cpu/rows.hpp"

#include <algorithm>

#include "core/ir/ops/layer_norm.hpp"

namespace convoy::backends::cpu {
namespace {

// The shape alone decides, and with it the order of every sum.
int rows_in_block(const Extent& extent) {
  constexpr int wanted_floats = 16384, least_rows = 16;
  return std::max(least_rows, wanted_floats / extent.channels);
}

// The parameters' gradients, from those of each block of `block_rows`.
void add_block_sums(Recipe& recipe, const Site& site, const Extent& extent, int block_rows, const Arguments& memory) {
  add_launch(recipe, program(site, "rows.cl"), "add_blocks", {pieces(extent.channels, vector_width(site)), 1, 1},
             {{Tensor{site.graph.state}, static_cast<int32_t>(extent.pixels()), extent.channels, block_rows}, memory});
}

Recipe build_layer_norm(const Site& site, const Tuning&) {
  const LayerNormalize& op = *site.op<LayerNormalize>();
  Recipe recipe;
  add_row_launch(recipe, site, op.extent, "layer_normalize",
                 {static_cast<float>(op.eps), Tensor{op.x}, Tensor{op.scale}, Tensor{op.shift}, Tensor{op.y}});
  return recipe;
}

Recipe build_layer_norm_gradient(const Site& site, const Tuning&) {
  const LayerNormalizeGradient& op = *site.op<LayerNormalizeGradient>();
  const int block_rows = rows_in_block(op.extent);
  Recipe recipe;
  const Scratch blocks = float_scratch(recipe, int64_t{2} * pieces(op.extent.rows(), block_rows) * op.extent.channels);
  add_row_launch(recipe, site, op.extent, "layer_gradient",
                 {static_cast<float>(op.eps), Tensor{op.dy}, Tensor{op.x}, Tensor{op.scale}, Tensor{op.dx}, blocks});
  add_block_sums(recipe, site, op.extent, block_rows, {blocks, Tensor{op.dshift}, Tensor{op.dscale}});
  return recipe;
}

template <typename Pass>
size_t covers_group_norm(const Site& site) {
  return covers_one<Pass>(site) && site.op<Pass>()->extent.channels / site.op<Pass>()->groups <= strip_channels ? 1 : 0;
}

template <typename Pass>
void add_group_launch(Recipe& recipe, const Site& site, const Pass& op, const char* kernel, const Arguments& memory) {
  constexpr int least_strip = 64;
  const Extent& extent = op.extent;
  const int depth = extent.channels / op.groups;
  const int share = pieces(extent.channels, pieces(wanted_items(site), extent.samples));
  const int strip = std::min(pieces(std::max(least_strip, share), depth), strip_channels / depth) * depth;
  add_launch(recipe, program(site, "rows.cl"), kernel, {pieces(extent.channels, strip), extent.samples, 1},
             {{Tensor{site.graph.state}, static_cast<int32_t>(extent.pixels()), extent.channels, depth, strip,
               static_cast<float>(op.eps)},
              memory});
}

Recipe build_group_norm(const Site& site, const Tuning&) {
  const GroupNormalize& op = *site.op<GroupNormalize>();
  Recipe recipe;
  add_group_launch(recipe, site, op, "group_normalize",
                   {Tensor{op.x}, Tensor{op.scale}, Tensor{op.shift}, Tensor{op.y}, Tensor{op.moments}});
  return recipe;
}

Recipe build_group_norm_gradient(const Site& site, const Tuning&) {
  const GroupNormalizeGradient& op = *site.op<GroupNormalizeGradient>();
  Recipe recipe;
  const Scratch blocks = float_scratch(recipe, int64_t{2} * op.extent.samples * op.extent.channels);
  add_group_launch(recipe, site, op, "group_gradient",
                   {Tensor{op.dy}, Tensor{op.x}, Tensor{op.moments}, Tensor{op.scale}, Tensor{op.dx}, blocks});
  add_block_sums(recipe, site, op.extent, static_cast<int>(op.extent.pixels()),
                 {blocks, Tensor{op.dshift}, Tensor{op.dscale}});
  return recipe;
}

Recipe build_softmax(const Site& site, const Tuning&) {
  Recipe recipe;
  if (const auto* op = site.op<Softmax>())
    add_row_launch(recipe, site, op->extent, "softmax", {Tensor{op->x}, Tensor{op->y}});
  if (const auto* op = site.op<SoftmaxGradient>())
    add_row_launch(recipe, site, op->extent, "softmax_gradient", {Tensor{op->dy}, Tensor{op->y}, Tensor{op->dx}});
  return recipe;
}

Recipe build_channels(const Site& site, const Tuning&) {
  Recipe recipe;
  if (const auto* op = site.op<SliceChannels>()) {
    add_row_launch(recipe, site, op->extent, "copy_channels",
                   {Tensor{op->whole}, op->whole_channels, op->first, Tensor{op->part}, op->extent.channels, 0});
    return recipe;
  }
  if (const auto* op = site.op<RotateChannels>()) {
    const int channels = op->extent.channels;
    const auto copy = [&](int count, int from, int to) {
      add_row_launch(recipe, site, op->extent.with_channels(count), "copy_channels",
                     {Tensor{op->x}, channels, from, Tensor{op->y}, channels, to});
    };
    copy(channels - op->by, op->by, 0);
    copy(op->by, 0, channels - op->by);
    return recipe;
  }
  const JoinChannels& op = *site.op<JoinChannels>();
  int first = 0;
  for (size_t part = 0; part < op.parts.size(); first += op.part_channels[part++]) {
    const int channels = op.part_channels[part];
    add_row_launch(recipe, site, op.extent.with_channels(channels), "copy_channels",
                   {Tensor{op.parts[part]}, channels, 0, Tensor{op.whole}, op.extent.channels, first});
  }
  return recipe;
}

template <typename... Kinds>
size_t covers_any(const Site& site) {
  return (covers_one<Kinds>(site) + ...);
}

}  // namespace

Variant layer_norm_variant() { return {"cpu_layer_norm", covers_one<LayerNormalize>, build_layer_norm}; }
Variant layer_norm_gradient_variant() {
  return {"cpu_layer_norm_gradient", covers_one<LayerNormalizeGradient>, build_layer_norm_gradient};
}
Variant group_norm_variant() { return {"cpu_group_norm", covers_group_norm<GroupNormalize>, build_group_norm}; }
Variant group_norm_gradient_variant() {
  return {"cpu_group_norm_gradient", covers_group_norm<GroupNormalizeGradient>, build_group_norm_gradient};
}
Variant softmax_variant() { return {"cpu_softmax", covers_any<Softmax, SoftmaxGradient>, build_softmax}; }
Variant channels_variant() {
  return {"cpu_channels", covers_any<SliceChannels, JoinChannels, RotateChannels>, build_channels};
}

void add_row_launch(Recipe& recipe, const KernelContext& context, const Extent& extent, const char* kernel,
                    const Arguments& arguments) {
  const int block_rows = rows_in_block(extent);
  add_launch(
      recipe, program(context, "rows.cl"), kernel, {pieces(extent.rows(), block_rows), 1, 1},
      {{Tensor{context.graph.state}, static_cast<int32_t>(extent.pixels()), extent.channels, block_rows}, arguments});
}

}  // namespace convoy::backends::cpu
