// Layer norm in both directions, by kernels/streaming/layer_norm.cl.

#include "core/ir/ops/layer_norm.hpp"

#include "core/backends/op_run.hpp"
#include "core/backends/streaming/passes.hpp"
#include "core/backends/streaming/span.hpp"

namespace convoy::backends::streaming {
namespace {

struct LayerNormRun {
  explicit LayerNormRun(const Site& site) : run(site) {
    forward = run.read(&LayerNormalize::y);
    if (forward == nullptr) backward = run.read(&LayerNormalizeGradient::dx);
    if (backward != nullptr && backward->dx != no_value) earlier = run.add();
  }

  const Extent& extent() const { return forward != nullptr ? forward->extent : backward->extent; }

  OpRun run;
  const LayerNormalize* forward = nullptr;
  const LayerNormalizeGradient* backward = nullptr;
  ValueId earlier = no_value;
};

// The fewest lanes that hold a row with at most four pieces in each.
struct RowTeam {
  explicit RowTeam(int channels)
      : width(std::gcd(channels, 8)),
        pieces(channels / width),
        lanes(static_cast<int>(std::bit_ceil(static_cast<unsigned>(base::ceil_div(pieces, 4))))) {}

  int width, pieces, lanes;
};

}  // namespace

size_t covers_layer_norm(const Site& site) {
  const LayerNormRun match(site);
  const bool fits = match.run.count() > 0 && streams(site, match.extent()) &&
                    RowTeam(match.extent().channels).lanes <= site.target.device.power_of_two_group(256);
  return fits ? match.run.count() : 0;
}

Recipe build_layer_norm(const Site& site, const Tuning& /*tuning*/) {
  constexpr int summing_groups = 792;
  const LayerNormRun match(site);
  const Extent& extent = match.extent();
  const RowTeam team(extent.channels);
  const int items = std::max(site.target.device.power_of_two_group(128), team.lanes), lines = items / team.lanes;
  runtime::ProgramSource source = streaming_source(site, "streaming/layer_norm.cl");
  source.define("WIDTH", team.width).define("PIECES", team.pieces).define("LANES", team.lanes).define("LINES", lines);
  source.define("SHARE", base::ceil_div(team.pieces, team.lanes)).define("ACCUMULATE", match.earlier != no_value);

  Recipe recipe;
  const auto launch = [&](const char* kernel, int64_t groups, double eps, const Arguments& arguments) {
    recipe.add({source,
                kernel,
                Arguments{static_cast<uint32_t>(extent.rows()), static_cast<float>(eps)} + arguments,
                {{static_cast<size_t>(groups), 1, 1}, {static_cast<size_t>(items), 1, 1}}});
  };
  const int64_t runs = base::ceil_div(extent.rows(), lines);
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
