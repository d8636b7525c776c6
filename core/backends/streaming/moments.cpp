#include "core/backends/streaming/passes.hpp"
#include "core/backends/streaming/span.hpp"

namespace convoy::backends::streaming {

PartialSums sum_moments(Recipe& recipe, const Site& site, const Tuning& tuning, const Extent& extent, int groups,
                        ValueId x) {
  KernelLaunch launch = launch_pass(
      site,
      {.file = "streaming/moments.cl", .kernel = "stream_moments", .extent = extent, .sums = true, .groups = groups},
      tuning);
  const PartialSums partial =
      allocate_partial_sums(recipe, static_cast<int64_t>(launch.grid.groups[1]), extent.channels);
  add_arguments(launch, {Tensor{x}, partial.memory, static_cast<uint32_t>(extent.pixels()), Tensor{site.graph.state}});
  recipe.launches.emplace_back(std::move(launch));
  return partial;
}

size_t covers_moments(const Site& site) {
  const auto* op = site.op<Moments>();
  return op != nullptr && streams(site, op->extent) ? 1 : 0;
}

Recipe build_moments(const Site& site, const Tuning& tuning) {
  const Moments& op = *site.op<Moments>();
  Recipe recipe;
  finish_moments(recipe, site, op, sum_moments(recipe, site, tuning, op.extent, 0, op.x), op.x);
  return recipe;
}

}  // namespace convoy::backends::streaming
