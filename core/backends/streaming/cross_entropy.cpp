// A classifier's cross-entropy, by kernels/streaming/cross_entropy.cl.

#include "core/backends/streaming/passes.hpp"
#include "core/backends/streaming/row_team.hpp"
#include "core/ir/plain.hpp"

namespace convoy::backends::streaming {
namespace {

// There are few rows, so each is spread over as many items as a work-group has.
RowTeam class_team(const Site& site, const CrossEntropy& op) {
  constexpr int64_t most_pieces = 8;
  const int64_t pieces = op.classes / std::gcd(op.classes, 8);
  const int64_t each = std::min(base::ceil_div(pieces, site.target.device.power_of_two_group(256)), most_pieces);
  return {site, {op.samples, 1, 1, op.classes}, static_cast<int>(each)};
}

}  // namespace

size_t covers_cross_entropy(const Site& site) {
  const auto* op = site.op<CrossEntropy>();
  return op != nullptr && class_team(site, *op).fits();
}

Recipe build_cross_entropy(const Site& site, const Tuning& /*tuning*/) {
  const CrossEntropy& op = *site.op<CrossEntropy>();
  const RowTeam team = class_team(site, op);
  Recipe recipe;
  plain::append_with_totals(recipe, site, team.groups(), op.totals, [&](const Argument& totals) {
    return team.launch("streaming/cross_entropy.cl", "stream_cross_entropy", team.groups(),
                       {Tensor{op.scores}, Tensor{op.labels}, static_cast<float>(op.label_smoothing),
                        Tensor{op.dscores}, totals, Tensor{site.graph.state}});
  });
  return recipe;
}

}  // namespace convoy::backends::streaming
