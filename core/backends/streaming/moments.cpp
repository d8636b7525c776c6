#include "core/backends/streaming/passes.hpp"
#include "core/backends/streaming/span.hpp"

namespace convoy::backends::streaming {
namespace {

Pass moments_pass(const Extent& extent, int groups, bool may_finish) {
  return {.file = "streaming/moments.cl",
          .kernel = "stream_moments",
          .extent = extent,
          .sums = true,
          .groups = groups,
          .may_finish = may_finish};
}

PartialSums add_moments_pass(Recipe& recipe, const Site& site, const Tuning& tuning, const Pass& pass, ValueId x,
                             ValueId finished) {
  KernelLaunch launch = launch_pass(site, pass, tuning);
  const PartialSums partial =
      allocate_partial_sums(recipe, static_cast<int64_t>(launch.grid.groups[1]), pass.extent.channels);
  add_arguments(launch, {Tensor{x}, partial.memory, static_cast<uint32_t>(pass.extent.pixels()),
                         Tensor{site.graph.state}, counters_if(finishes_sums(site, pass)), Tensor{finished}});
  recipe.add(std::move(launch));
  return partial;
}

}  // namespace

PartialSums sum_moments(Recipe& recipe, const Site& site, const Tuning& tuning, const Extent& extent, int groups,
                        ValueId x) {
  return add_moments_pass(recipe, site, tuning, moments_pass(extent, groups, false), x, no_value);
}

size_t covers_moments(const Site& site) {
  const auto* op = site.op<Moments>();
  return op != nullptr && streams(site, op->extent) ? 1 : 0;
}

Recipe build_moments(const Site& site, const Tuning& tuning) {
  const Moments& op = *site.op<Moments>();
  Recipe recipe;
  const Pass pass = moments_pass(op.extent, 0, true);
  const PartialSums partial = add_moments_pass(recipe, site, tuning, pass, op.x, op.moments);
  if (!finishes_sums(site, pass)) finish_moments(recipe, site, op, partial, op.x);
  return recipe;
}

}  // namespace convoy::backends::streaming
