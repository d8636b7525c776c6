#include "core/backends/plain/launch.hpp"
#include "core/backends/plain/recipes.hpp"

namespace convoy::backends::plain {
namespace {

constexpr int sample_block = 8;

KernelLaunch direct_launch(const Site& site, const ConvShape& shape, int64_t items, const char* kernel,
                           const Arguments& memory, const Arguments& last = {}) {
  return launch_over(
      items, site.source("plain/convolution.cl").define("SAMPLE_BLOCK", sample_block), kernel,
      memory + window_arguments(shape.input, shape.output, shape.window) + Arguments{shape.groups} + last);
}

KernelLaunch pool_launch(const Site& site, const PoolShape& shape, int64_t items, const char* kernel,
                         const Arguments& memory) {
  return launch_over(items, site.source("plain/pool.cl"), kernel,
                     memory + window_arguments(shape.input, shape.output, shape.window) +
                         Arguments{int32_t{shape.kind == PoolKind::max}});
}

}  // namespace

void append(Recipe& recipe, const Site& site, const Convolve& op) {
  const Extent& output = op.shape.output;
  const int64_t items = base::ceil_div(output.samples, sample_block) * output.pixels() * output.channels;
  recipe.launches.emplace_back(direct_launch(site, op.shape, items, "convolve",
                                             {Tensor{op.x}, Tensor{op.weight}, Tensor{op.bias}, Tensor{op.y}}));
}

void append(Recipe& recipe, const Site& site, const ConvDataGradient& op) {
  recipe.launches.emplace_back(direct_launch(site, op.shape, op.shape.input.count(), "data_gradient",
                                             {Tensor{op.dy}, Tensor{op.weight}, Tensor{op.dx}}));
}

void append(Recipe& recipe, const Site& site, const ConvWeightGradient& op) {
  const Extent& output = op.shape.output;
  const int64_t weights = op.shape.weight_count();
  const Slicing lines = slice_rows(int64_t{output.samples} * output.height, weights, base::ceil_div(32, output.width));
  const Scratch partials = lines.slices > 1 ? real_scratch(recipe, site, lines.slices * weights) : Scratch{};
  const Argument destination = lines.slices > 1 ? Argument{partials} : Tensor{op.dweight};
  recipe.launches.emplace_back(direct_launch(site, op.shape, lines.slices * weights, "weight_gradient",
                                             {Tensor{op.x}, Tensor{op.dy}, destination, Tensor{site.graph.state}},
                                             {static_cast<int32_t>(lines.slices), as_long(lines.rows)}));
  if (lines.slices > 1) append_slice_sum(recipe, site, {partials, lines.slices, weights, Tensor{op.dweight}});
  append_bias_gradient(recipe, site, op);
}

void append(Recipe& recipe, const Site& site, const Pool& op) {
  recipe.launches.emplace_back(
      pool_launch(site, op.shape, op.shape.output.count(), "pool",
                  {Tensor{op.x}, Tensor{op.y}, Tensor{op.choice}, Tensor{op.source}, Tensor{op.picked}}));
}

void append(Recipe& recipe, const Site& site, const PoolGradient& op) {
  recipe.launches.emplace_back(pool_launch(site, op.shape, op.shape.input.count(), "pool_gradient",
                                           {Tensor{op.dy}, Tensor{op.choice}, Tensor{op.dx}}));
}

}  // namespace convoy::backends::plain
