#include "core/backends/streaming/finish.hpp"

#include <algorithm>

#include "core/backends/op_run.hpp"

namespace convoy::backends::streaming {
namespace {

int finish_items(const Site& site) { return site.target.device.power_of_two_group(256); }

void add_finish_launch(Recipe& recipe, const Site& site, const char* kernel, int64_t groups, Arguments arguments) {
  const size_t items = finish_items(site);
  recipe.launches.emplace_back(KernelLaunch{site.source("streaming/finish.cl").define("ITEMS", finish_items(site)),
                                            kernel,
                                            std::move(arguments),
                                            {{static_cast<size_t>(groups), 1, 1}, {items, 1, 1}}});
}

void add_gradient_job(Recipe& recipe, const Site& site, const char* kernel, int64_t groups,
                      const Arguments& arguments) {
  recipe.add(job_launch(site.source("streaming/finish_gradients.cl").define("ITEMS", finish_items(site)), kernel,
                        arguments, groups, finish_items(site)));
}

void finish_groups(Recipe& recipe, const Site& site, const Extent& extent, int groups, PartialSums partial,
                   const Arguments& tensors) {
  constexpr int least_terms_for_each = 4;
  const int spans = static_cast<int>(partial.rows / extent.samples), group_channels = extent.channels / groups;
  const int count = extent.samples * groups;
  int ways = 1;
  while (ways < std::min(finish_items(site), 64) && ways * least_terms_for_each < spans * group_channels) ways *= 2;
  add_finish_launch(recipe, site, "finish_groups", base::ceil_div(count, finish_items(site) / ways),
                    Arguments{partial.memory, spans, extent.channels, group_channels,
                              static_cast<int32_t>(extent.pixels()), ways, count} +
                        tensors);
}

int64_t gradient_count(const ConvWeightGradient& op) {
  return op.shape.weight_count() + (op.dbias != no_value ? op.shape.output.channels : 0);
}

}  // namespace

PartialSums allocate_partial_sums(Recipe& recipe, int64_t rows, int channels) {
  return {recipe.scratch(rows * 2 * channels * sizeof(float)), rows};
}

void finish_moments(Recipe& recipe, const Site& site, const Moments& op, PartialSums partial, ValueId origin,
                    const JoinMoments* join) {
  add_finish_launch(recipe, site, "finish_moments", base::ceil_div(op.extent.channels, 8),
                    {partial.memory, static_cast<int32_t>(partial.rows), op.extent.channels, Tensor{origin},
                     static_cast<int32_t>(op.extent.pixels()), Tensor{site.graph.state}, Tensor{op.moments},
                     tensor_of(join, &JoinMoments::first), join != nullptr ? join->first_channels : 0,
                     tensor_of(join, &JoinMoments::moments)});
}

void finish_normalize_sums(Recipe& recipe, const Site& site, const NormalizeSums& op, PartialSums partial,
                           bool centred) {
  add_finish_launch(
      recipe, site, "finish_normalize_sums", base::ceil_div(op.extent.channels, 8),
      {partial.memory, static_cast<int32_t>(partial.rows), op.extent.channels, int32_t{centred}, Tensor{op.moments},
       static_cast<float>(op.eps), Tensor{op.sums}, Tensor{op.dscale}, Tensor{op.dshift}});
}

void finish_parameter_sums(Recipe& recipe, const Site& site, PartialSums partial, int channels, ValueId first,
                           ValueId second) {
  if (first == no_value && second == no_value) return;
  add_gradient_job(recipe, site, "finish_parameter_sums", base::ceil_div(channels, 8),
                   {partial.memory, static_cast<int32_t>(partial.rows), channels, Tensor{first}, Tensor{second}});
}

void finish_part_sums(Recipe& recipe, const Site& site, const SliceChannels& part, PartialSums partial,
                      ValueId result) {
  add_finish_launch(
      recipe, site, "finish_part_sums", part.extent.channels / 8,
      {partial.memory, static_cast<int32_t>(partial.rows), part.whole_channels, part.first, Tensor{result}});
}

void finish_sample_sums(Recipe& recipe, const Site& site, PartialSums partial, const Extent& extent, int64_t divisor,
                        ValueId result) {
  const int64_t count = int64_t{extent.samples} * extent.channels;
  add_finish_launch(recipe, site, "finish_sample_sums", base::ceil_div(count, finish_items(site)),
                    {partial.memory, static_cast<int32_t>(partial.rows / extent.samples), extent.channels,
                     static_cast<uint32_t>(count), static_cast<float>(divisor), Tensor{result}});
}

void finish_group_moments(Recipe& recipe, const Site& site, const GroupNormalize& op, PartialSums partial) {
  finish_groups(recipe, site, op.extent, op.groups, partial, {Tensor{}, Tensor{op.x}, Tensor{op.moments}});
}

Scratch finish_group_sums(Recipe& recipe, const Site& site, const GroupNormalizeGradient& op, PartialSums partial) {
  finish_parameter_sums(recipe, site, partial, op.extent.channels, op.dshift, op.dscale);
  const Scratch means = recipe.scratch(site.value(op.moments).bytes());
  finish_groups(recipe, site, op.extent, op.groups, partial, {Tensor{op.scale}, Tensor{}, means});
  return means;
}

int64_t split_stride(const ConvWeightGradient& op) { return base::round_up(gradient_count(op), 32); }

void sum_splits(Recipe& recipe, const Site& site, const ConvWeightGradient& op, Scratch copies, int splits,
                int planes) {
  constexpr int64_t enough_items = 1 << 17;
  const int64_t quads = base::ceil_div(gradient_count(op), 4);
  int ways = 1;
  while (ways * 2 < finish_items(site) && ways * 8 < splits && quads * ways < enough_items) ways *= 2;
  add_gradient_job(
      recipe, site, "sum_splits", base::ceil_div(quads, finish_items(site) / ways),
      {copies, splits, static_cast<int32_t>(split_stride(op)), ways, static_cast<int32_t>(gradient_count(op)),
       static_cast<int32_t>(op.shape.weight_count()), planes, Tensor{op.dweight}, Tensor{op.dbias}});
}

}  // namespace convoy::backends::streaming
