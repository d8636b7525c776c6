// Softmax in both directions, by kernels/streaming/softmax.cl.

#include "core/backends/streaming/passes.hpp"
#include "core/backends/streaming/row_team.hpp"

namespace convoy::backends::streaming {
namespace {

// Attention's rows often have an odd length, such as 49 or 197. Eight values in a lane keep those within one warp.
RowTeam softmax_team(const Site& site) {
  const Extent extent = operands_of(site.ops.front()).front().extent;
  return {site, extent, fills_chunks(extent) ? 4 : 8};
}

}  // namespace

size_t covers_softmax(const Site& site) {
  return (site.op<Softmax>() != nullptr || site.op<SoftmaxGradient>() != nullptr) && softmax_team(site).fits();
}

Recipe build_softmax(const Site& site, const Tuning& /*tuning*/) {
  const RowTeam team = softmax_team(site);
  Recipe recipe;
  const auto launch = [&](const char* kernel, const Arguments& arguments) {
    recipe.add(team.launch("streaming/softmax.cl", kernel, team.groups(), arguments));
  };
  if (const auto* op = site.op<Softmax>()) launch("softmax", {Tensor{op->x}, Tensor{op->y}});
  if (const auto* op = site.op<SoftmaxGradient>()) {
    launch("softmax_gradient", {Tensor{op->dy}, Tensor{op->y}, Tensor{op->dx}});
  }
  return recipe;
}

}  // namespace convoy::backends::streaming
