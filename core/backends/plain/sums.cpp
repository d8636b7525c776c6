#include <algorithm>
#include <bit>

#include "core/backends/plain/launch.hpp"
#include "core/backends/plain/recipes.hpp"

namespace convoy::backends::plain {
namespace {

constexpr const char* columns_file = "plain/columns.cl";

// More lanes shorten each one's chain of loads, but leave fewer neighbouring columns to coalesce.
int lanes_for(int64_t slices, int64_t columns) {
  constexpr int64_t least_per_lane = 4, enough_items = 1 << 17;
  const int64_t useful = std::min(slices / least_per_lane, enough_items / columns);
  return static_cast<int>(std::bit_floor(static_cast<uint64_t>(std::clamp<int64_t>(useful, 1, group_size))));
}

}  // namespace

void append_slice_sum(Recipe& recipe, const Site& site, const SliceSum& sum) {
  const int lanes = lanes_for(sum.slices, sum.columns);
  recipe.launches.emplace_back(
      launch_over(sum.columns * lanes, site.source(columns_file), "sum_slices",
                  {sum.partials, sum.whole, sum.head, Tensor{sum.tail}, static_cast<int32_t>(sum.slices),
                   as_long(sum.columns), as_long(sum.head_columns), lanes}));
}

void append_moments_merge(Recipe& recipe, const Site& site, const Moments& op, Scratch partials, int64_t slice_rows) {
  // One team for each channel is too few for a long list, which is therefore shortened first.
  constexpr int64_t longest_list = 1024, short_run = 32;
  const Slicing slicing{base::ceil_div(op.extent.rows(), slice_rows), slice_rows};
  const int64_t run_slices = slicing.slices > longest_list ? short_run : slicing.slices;
  const int64_t runs = base::ceil_div(slicing.slices, run_slices), teams = runs * op.extent.channels;
  const int lanes = lanes_for(run_slices, teams);
  const Scratch merged = runs > 1 ? real_scratch(recipe, site, 2 * teams) : Scratch{};
  const Arguments memory =
      runs > 1 ? Arguments{partials, merged, Tensor{}} : Arguments{partials, Tensor{}, Tensor{op.moments}};
  recipe.launches.emplace_back(launch_over(
      teams * lanes, site.source(columns_file), "merge_moments",
      memory + slice_arguments(site, op.extent, slicing) + Arguments{static_cast<int32_t>(run_slices), lanes}));
  if (runs > 1) append_moments_merge(recipe, site, op, merged, run_slices * slice_rows);
}

void append_bias_gradient(Recipe& recipe, const Site& site, const ConvWeightGradient& op) {
  if (op.dbias == no_value) return;
  const Extent& extent = op.shape.output;
  const Slicing slicing = slice_rows(extent.rows(), extent.channels);
  const Scratch partials = real_scratch(recipe, site, slicing.slices * extent.channels);
  recipe.launches.emplace_back(
      launch_over(slicing.slices * extent.channels, site.source(columns_file), "slice_sums",
                  Arguments{Tensor{op.dy}, partials} + slice_arguments(site, extent, slicing)));
  append_slice_sum(recipe, site, {partials, slicing.slices, extent.channels, Tensor{op.dbias}});
}

void append(Recipe& recipe, const Site& site, const Moments& op) {
  const Slicing slicing = slice_rows(op.extent.rows(), op.extent.channels);
  const int64_t strips = slicing.slices * op.extent.channels;
  const Scratch partials = real_scratch(recipe, site, 2 * strips);
  recipe.launches.emplace_back(
      launch_over(strips, site.source(columns_file), "slice_moments",
                  Arguments{Tensor{op.x}, partials} + slice_arguments(site, op.extent, slicing)));
  append_moments_merge(recipe, site, op, partials, slicing.rows);
}

}  // namespace convoy::backends::plain
