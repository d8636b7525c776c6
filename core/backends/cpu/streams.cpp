#include "core/backends/cpu/streams.hpp"

#include <algorithm>

#include "core/backends/cpu/tail.hpp"

namespace convoy::backends::cpu {
namespace {

// What a work-item takes of each tensor: enough to hide its set-up, and little enough to stay in the cache.
constexpr int block_floats = 16384;

runtime::ProgramSource streams(const Site& site, const Tail& tail = {}) {
  return tail.added_to(program(site, "streams.cl"));
}

// The site's leading elementwise ops, as a tail on a tensor in memory.
struct Elementwise {
  ValueId input = no_value;
  Extent extent;
  Tail tail;
};

Elementwise leading_elementwise(const Site& site) {
  if (const auto* op = site.op<Add>()) return {op->a, op->extent, find_tail(site, 0, op->a)};
  if (const auto* op = site.op<Activate>()) return {op->x, op->extent, find_tail(site, 0, op->x)};
  if (const auto* op = site.op<ActivateGradient>()) return {op->dy, op->extent, find_tail(site, 0, op->dy)};
  return {};
}

size_t covers_elementwise(const Site& site) { return can_run(site) ? leading_elementwise(site).tail.end : 0; }

Recipe build_elementwise(const Site& site, const Tuning&) {
  const auto [input, extent, tail] = leading_elementwise(site);
  Recipe recipe;
  add_launch(recipe, streams(site, tail), "elementwise", {pieces(extent.count(), block_floats), 1, 1},
             {{Tensor{site.graph.state}, Tensor{input}, Tensor{tail.result}},
              tail.arguments(),
              {static_cast<int32_t>(extent.count() / extent.samples), block_floats}});
  return recipe;
}

bool has_byte_choices(const PoolShape& shape) { return shape.kind == PoolKind::average || shape.window.taps() <= 256; }

size_t covers_pool(const Site& site) {
  const auto* op = site.op<Pool>();
  return op && can_run(site) && has_byte_choices(op->shape) && op->picked == no_value ? find_tail(site, 1, op->y).end
                                                                                      : 0;
}

Recipe build_pool(const Site& site, const Tuning&) {
  const Pool& op = *site.op<Pool>();
  const auto& [kind, input, output, window] = op.shape;
  const Tail tail = find_tail(site, 1, op.y);
  Recipe recipe;
  add_launch(recipe, streams(site, tail), "pool", {output.height, output.samples, 1},
             {{Tensor{site.graph.state}, Tensor{op.x}, Tensor{tail.result}, Tensor{op.choice}},
              axis_arguments(input, output, window),
              {input.channels, int32_t{kind == PoolKind::average}},
              tail.arguments()});
  return recipe;
}

size_t covers_pool_gradient(const Site& site) {
  const auto* op = site.op<PoolGradient>();
  return op && can_run(site) && has_byte_choices(op->shape) ? 1 : 0;
}

Recipe build_pool_gradient(const Site& site, const Tuning&) {
  const PoolGradient& op = *site.op<PoolGradient>();
  const auto& [kind, input, output, window] = op.shape;
  Recipe recipe;
  add_launch(
      recipe, streams(site), "pool_gradient", {input.height, input.samples, 1},
      {{Tensor{site.graph.state}, Tensor{op.dy}, Tensor{kind == PoolKind::max ? op.choice : no_value}, Tensor{op.dx}},
       axis_arguments(input, output, window),
       {input.channels}});
  return recipe;
}

// A tensor as kernels/cpu/normalize.cl cuts it. The shape alone decides, and with it the order of every sum.
struct Strips {
  const Site& site;
  Extent extent;
  int block_rows = std::min(256, block_floats / std::min(extent.channels, strip_channels));

  int blocks() const { return pieces(extent.rows(), block_rows); }
  std::array<int64_t, 3> grid() const { return {pieces(extent.channels, strip_channels), blocks(), 1}; }
  std::array<int64_t, 3> merging_grid() const { return {pieces(extent.channels, vector_width(site)), 1, 1}; }
  Scratch block_results(Recipe& recipe) const { return float_scratch(recipe, int64_t{2} * blocks() * extent.channels); }
  Arguments arguments() const {
    return {Tensor{site.graph.state}, static_cast<int32_t>(extent.pixels()), extent.channels, block_rows};
  }
};

Recipe build_moments(const Site& site, const Tuning&) {
  const Moments& op = *site.op<Moments>();
  const Strips strips{site, op.extent};
  Recipe recipe;
  const Scratch blocks = strips.block_results(recipe);
  add_launch(recipe, streams(site), "moments_of_blocks", strips.grid(), {strips.arguments(), {Tensor{op.x}, blocks}});
  add_moments_merge(recipe, site, op, blocks, strips.block_rows);
  return recipe;
}

size_t covers_normalize(const Site& site) {
  return covers_one<Normalize>(site) ? find_tail(site, 1, site.op<Normalize>()->y).end : 0;
}

Recipe build_normalize(const Site& site, const Tuning&) {
  const Normalize& op = *site.op<Normalize>();
  const Tail tail = find_tail(site, 1, op.y);
  const Strips strips{site, op.extent};
  Recipe recipe;
  add_launch(recipe, streams(site, tail), "normalize_rows", strips.grid(),
             {strips.arguments(),
              {static_cast<float>(op.eps), Tensor{op.x}, Tensor{op.moments}, Tensor{op.scale}, Tensor{op.shift},
               Tensor{tail.result}, Tensor{op.mean_update}, Tensor{op.variance_update}},
              tail.arguments()});
  return recipe;
}

size_t covers_normalize_sums(const Site& site) {
  const Tail tail = leading_elementwise(site).tail;
  const auto* op = site.op<NormalizeSums>(tail.end);
  const bool follows = op && (tail.end == 0 || (op->dy == tail.result && op->x != tail.result));
  return follows && can_run(site, tail.end) ? tail.end + 1 : 0;
}

Recipe build_normalize_sums(const Site& site, const Tuning&) {
  const auto [input, extent, tail] = leading_elementwise(site);
  const NormalizeSums& op = *site.op<NormalizeSums>(tail.end);
  const Strips strips{site, op.extent};
  Recipe recipe;
  const Scratch blocks = strips.block_results(recipe);
  add_launch(recipe, streams(site, tail), "sums_of_blocks", strips.grid(),
             {strips.arguments(),
              {Tensor{tail.end > 0 ? input : op.dy}, Tensor{tail.result}, Tensor{op.x}, Tensor{op.moments}, blocks},
              tail.arguments()});
  add_launch(recipe, streams(site), "merge_sums", strips.merging_grid(),
             {strips.arguments(),
              {static_cast<float>(op.eps), blocks, Tensor{op.moments}, Tensor{op.sums}, Tensor{op.dscale},
               Tensor{op.dshift}}});
  return recipe;
}

Recipe build_normalize_gradient(const Site& site, const Tuning&) {
  const NormalizeGradient& op = *site.op<NormalizeGradient>();
  const Strips strips{site, op.extent};
  Recipe recipe;
  add_launch(recipe, streams(site), "normalize_gradient", strips.grid(),
             {strips.arguments(),
              {static_cast<float>(op.eps), Tensor{op.dy}, Tensor{op.sums == no_value ? no_value : op.x},
               Tensor{op.moments}, Tensor{op.scale}, Tensor{op.sums}, Tensor{op.dx}}});
  return recipe;
}

Recipe build_fold(const Site& site, const Tuning&) {
  const FoldNormalization& op = *site.op<FoldNormalization>();
  Recipe recipe;
  add_launch(recipe, streams(site), "fold_filters", {op.channels, 1, 1},
             {{Tensor{op.weight}, Tensor{op.bias}, Tensor{op.running_mean}, Tensor{op.running_variance},
               Tensor{op.scale}, Tensor{op.shift}, Tensor{op.folded_weight}, Tensor{op.folded_bias},
               static_cast<int32_t>(op.filter_size), static_cast<float>(op.eps)}});
  return recipe;
}

}  // namespace

Variant fold_variant() { return {"cpu_fold_normalization", covers_one<FoldNormalization>, build_fold}; }
Variant elementwise_variant() { return {"cpu_elementwise", covers_elementwise, build_elementwise}; }
Variant pool_variant() { return {"cpu_pool", covers_pool, build_pool}; }
Variant pool_gradient_variant() { return {"cpu_pool_gradient", covers_pool_gradient, build_pool_gradient}; }
Variant moments_variant() { return {"cpu_moments", covers_one<Moments>, build_moments}; }
Variant normalize_variant() { return {"cpu_normalize", covers_normalize, build_normalize}; }
Variant normalize_sums_variant() { return {"cpu_normalize_sums", covers_normalize_sums, build_normalize_sums}; }
Variant normalize_gradient_variant() {
  return {"cpu_normalize_gradient", covers_one<NormalizeGradient>, build_normalize_gradient};
}

void add_moments_merge(Recipe& recipe, const Site& site, const Moments& op, Scratch blocks, int block_rows) {
  const Strips strips{site, op.extent, block_rows};
  add_launch(recipe, streams(site), "merge_moments", strips.merging_grid(),
             {strips.arguments(), {blocks, Tensor{op.moments}}});
}

}  // namespace convoy::backends::cpu
