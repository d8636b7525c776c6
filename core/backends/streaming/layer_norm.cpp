// Layer norm in both directions, by kernels/streaming/layer_norm.cl.

#include "core/ir/ops/layer_norm.hpp"

#include "core/backends/op_run.hpp"
#include "core/backends/streaming/passes.hpp"
#include "core/backends/streaming/row_team.hpp"

namespace convoy::backends::streaming {
namespace {

struct LayerNormRun {
  explicit LayerNormRun(const Site& site) : run(site) {
    forward = run.read(&LayerNormalize::y);
    if (forward == nullptr) backward = run.read(&LayerNormalizeGradient::dx);
    if (backward != nullptr && backward->dx != no_value) earlier = run.add();
  }

  const Extent& extent() const { return forward != nullptr ? forward->extent : backward->extent; }
  RowTeam team(const Site& site) const { return {site, extent(), 4}; }

  OpRun run;
  const LayerNormalize* forward = nullptr;
  const LayerNormalizeGradient* backward = nullptr;
  ValueId earlier = no_value;
};

}  // namespace

size_t covers_layer_norm(const Site& site) {
  const LayerNormRun match(site);
  return match.run.count() > 0 && match.team(site).fits() ? match.run.count() : 0;
}

Recipe build_layer_norm(const Site& site, const Tuning& /*tuning*/) {
  constexpr int summing_groups = 792;
  const LayerNormRun match(site);
  const Extent& extent = match.extent();
  const RowTeam team = match.team(site);

  Recipe recipe;
  const auto launch = [&](const char* kernel, int64_t groups, double eps, const Arguments& arguments) {
    KernelLaunch rows =
        team.launch("streaming/layer_norm.cl", kernel, groups, Arguments{static_cast<float>(eps)} + arguments);
    rows.source.define("ACCUMULATE", match.earlier != no_value);
    recipe.add(std::move(rows));
  };
  const int64_t runs = team.groups();
  if (const LayerNormalize* op = match.forward) {
    launch("layer_norm", runs, op->eps, {Tensor{op->x}, Tensor{op->scale}, Tensor{op->shift}, Tensor{op->y}});
    return recipe;
  }
  const LayerNormalizeGradient& op = *match.backward;
  const int64_t turns = base::ceil_div(runs, summing_groups);
  const PartialSums partial = allocate_partial_sums(recipe, base::ceil_div(runs, turns), extent.channels);
  launch("layer_norm_gradient", partial.rows, op.eps,
         {Tensor{op.x}, Tensor{op.scale}, Tensor{op.dy}, Tensor{match.earlier}, Tensor{match.run.tip()}, partial.memory,
          static_cast<uint32_t>(turns), static_cast<uint32_t>(extent.pixels()), Tensor{site.graph.state}});
  finish_parameter_sums(recipe, site, partial, extent.channels, op.dshift, op.dscale);
  return recipe;
}

}  // namespace convoy::backends::streaming
