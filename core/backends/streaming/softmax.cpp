// Softmax in both directions, by kernels/streaming/softmax.cl.

#include "core/backends/streaming/passes.hpp"
#include "core/backends/streaming/row_team.hpp"

namespace convoy::backends::streaming {
namespace {

// Attention's rows often have an odd length, such as 49 or 197. Eight values in a lane keep those within one warp.
RowTeam softmax_team(const Site& site, const Extent& extent) { return {site, extent, fills_chunks(extent) ? 4 : 8}; }
RowTeam softmax_team(const Site& site) { return softmax_team(site, operands_of(site.ops.front()).front().extent); }

void add_softmax_launch(Recipe& recipe, const RowTeam& team, const char* kernel, const Arguments& arguments) {
  recipe.add(team.launch("streaming/softmax.cl", kernel, team.groups(), arguments));
}

}  // namespace

size_t covers_softmax(const Site& site) {
  return (site.op<Softmax>() != nullptr || site.op<SoftmaxGradient>() != nullptr) && softmax_team(site).fits();
}

Recipe build_softmax(const Site& site, const Tuning& /*tuning*/) {
  const RowTeam team = softmax_team(site);
  Recipe recipe;
  if (const auto* op = site.op<Softmax>()) add_softmax_launch(recipe, team, "softmax", {Tensor{op->x}, Tensor{op->y}});
  if (const auto* op = site.op<SoftmaxGradient>()) {
    add_softmax_launch(recipe, team, "softmax_gradient", {Tensor{op->dy}, Tensor{op->y}, Tensor{op->dx}});
  }
  return recipe;
}

plain::AttentionKernels with_streaming_softmax(const Site& site, plain::AttentionKernels kernels) {
  const auto* forward = site.op<Attend>();
  const auto* backward = site.op<AttendGradient>();
  if (forward == nullptr && backward == nullptr) return kernels;
  const Extent& tokens = forward != nullptr ? forward->extent : backward->extent;
  const int heads = forward != nullptr ? forward->heads : backward->heads;
  const RowTeam team = softmax_team(site, {tokens.samples, tokens.height * heads, tokens.width, tokens.width});
  if (!team.fits()) return kernels;
  kernels.softmax = [team](Recipe& recipe, const KernelContext&, const Argument& scores, int64_t, int) {
    add_softmax_launch(recipe, team, "softmax", {scores, scores});
  };
  kernels.softmax_gradient = [team](Recipe& recipe, const KernelContext&, const Argument& dy, const Argument& y,
                                    int64_t, int) {
    add_softmax_launch(recipe, team, "softmax_gradient", {dy, y, dy});
  };
  return kernels;
}

}  // namespace convoy::backends::streaming
