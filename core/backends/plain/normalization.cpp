#include "core/backends/plain/launch.hpp"
#include "core/backends/plain/recipes.hpp"

namespace convoy::backends::plain {
namespace {

constexpr const char* batch_file = "plain/batch_norm.cl";
constexpr const char* group_file = "plain/group_norm.cl";

KernelLaunch launch_per_group(const Site& site, const Extent& extent, int groups, double eps, const char* kernel,
                              const Arguments& memory) {
  return launch_over(int64_t{extent.samples} * groups * group_size, site.source(group_file), kernel,
                     memory + Arguments{as_long(extent.pixels()), extent.channels, groups, as_real(site, eps)});
}

}  // namespace

void append(Recipe& recipe, const Site& site, const LoadMoments& op) {
  recipe.launches.emplace_back(
      launch_over(op.channels, site.source(batch_file), "load_moments",
                  {Tensor{op.running_mean}, Tensor{op.running_variance}, Tensor{op.moments}, op.channels}));
}

void append(Recipe& recipe, const Site& site, const Normalize& op) {
  recipe.launches.emplace_back(
      launch_over(op.extent.count() + 1, site.source(batch_file), "normalize_batch",
                  {Tensor{op.x}, Tensor{op.moments}, Tensor{op.scale}, Tensor{op.shift}, Tensor{op.y},
                   Tensor{op.mean_update}, Tensor{op.variance_update}, Tensor{site.graph.state},
                   as_long(op.extent.count()), op.extent.channels, as_real(site, op.eps)}));
}

void append(Recipe& recipe, const Site& site, const NormalizeSums& op) {
  const int64_t channels = op.extent.channels;
  const Slicing slicing = slice_rows(op.extent.rows(), channels);
  const Scratch partials = real_scratch(recipe, site, slicing.slices * 2 * channels);
  recipe.launches.emplace_back(
      launch_over(slicing.slices * channels, site.source(batch_file), "slice_gradient_sums",
                  Arguments{Tensor{op.dy}, Tensor{op.x}, Tensor{op.moments}, partials, as_real(site, op.eps)} +
                      slice_arguments(site, op.extent, slicing)));
  append_slice_sum(recipe, site,
                   {partials, slicing.slices, 2 * channels, Tensor{op.sums}, channels, Tensor{op.dshift}, op.dscale});
}

void append(Recipe& recipe, const Site& site, const NormalizeGradient& op) {
  recipe.launches.emplace_back(
      launch_over(op.extent.count(), site.source(batch_file), "batch_gradient",
                  {Tensor{op.dy}, Tensor{op.x}, Tensor{op.moments}, Tensor{op.scale}, Tensor{op.sums}, Tensor{op.dx},
                   as_long(op.extent.count()), op.extent.channels, as_real(site, op.eps)}));
}

void append(Recipe& recipe, const Site& site, const FoldNormalization& op) {
  recipe.launches.emplace_back(
      launch_over(op.channels * op.filter_size, site.source(batch_file), "fold_normalization",
                  {Tensor{op.weight}, Tensor{op.bias}, Tensor{op.running_mean}, Tensor{op.running_variance},
                   Tensor{op.scale}, Tensor{op.shift}, Tensor{op.folded_weight}, Tensor{op.folded_bias}, op.channels,
                   as_long(op.filter_size), as_real(site, op.eps)}));
}

void append(Recipe& recipe, const Site& site, const GroupNormalize& op) {
  recipe.launches.emplace_back(
      launch_per_group(site, op.extent, op.groups, op.eps, "normalize_groups",
                       {Tensor{op.x}, Tensor{op.scale}, Tensor{op.shift}, Tensor{op.y}, Tensor{op.moments}}));
}

void append(Recipe& recipe, const Site& site, const GroupNormalizeGradient& op) {
  const Arguments inputs{Tensor{op.dy}, Tensor{op.x}, Tensor{op.moments}};
  if (op.dx != no_value) {
    recipe.launches.emplace_back(launch_per_group(site, op.extent, op.groups, op.eps, "group_gradient",
                                                  inputs + Arguments{Tensor{op.scale}, Tensor{op.dx}}));
  }
  if (op.dscale == no_value && op.dshift == no_value) return;
  const int64_t channels = op.extent.channels;
  const Slicing slicing = slice_rows(op.extent.rows(), channels);
  const Scratch partials = real_scratch(recipe, site, slicing.slices * 2 * channels);
  recipe.launches.emplace_back(launch_over(
      slicing.slices * channels, site.source(group_file), "slice_group_sums",
      inputs + Arguments{partials, op.groups, as_real(site, op.eps)} + slice_arguments(site, op.extent, slicing)));
  append_slice_sum(recipe, site,
                   {partials, slicing.slices, 2 * channels, Tensor{}, channels, Tensor{op.dshift}, op.dscale});
}

}  // namespace convoy::backends::plain
