#include <algorithm>
#include <bit>

#include "core/backends/plain/launch.hpp"
#include "core/backends/plain/recipes.hpp"
#include "core/ir/step_state.hpp"

namespace convoy::backends::plain {
namespace {

// How the rows of kernels/plain/rows.cl are dealt out. These kernels have no faster variant, so on a GPU they take
// larger groups than the other plain ones, and a small problem takes one group and so one launch.
struct RowTeams {
  int group = group_size, lanes = 1;

  RowTeams(const runtime::Abilities& device, int64_t rows, int width) {
    if (device.kind == runtime::DeviceKind::cpu) return;
    constexpr int most_per_lane = 32, usual_per_lane = 4;
    group = device.power_of_two_group(256);
    const auto usual = static_cast<int>(std::bit_ceil(static_cast<unsigned>(base::ceil_div(width, usual_per_lane))));
    const auto in_one_group = static_cast<int>(std::bit_floor(static_cast<unsigned>(group / rows)));
    lanes = std::min(usual, in_one_group * most_per_lane >= width ? in_one_group : group);
  }
};

KernelLaunch launch_rows(const Site& site, const RowTeams& teams, int64_t rows, int width, const char* kernel,
                         const Arguments& first) {
  return launch_over(rows * teams.lanes, site.source("plain/rows.cl"), kernel, first + Arguments{width, teams.lanes},
                     teams.group);
}

void append_softmax(Recipe& recipe, const Site& site, const Extent& extent, const char* kernel,
                    const Arguments& memory) {
  const RowTeams teams(site.target.device, extent.rows(), extent.channels);
  recipe.launches.emplace_back(
      launch_rows(site, teams, extent.rows(), extent.channels, kernel, memory + Arguments{as_long(extent.rows())}));
}

void append_loss(Recipe& recipe, const Site& site, int samples, int width, const char* kernel, const Arguments& first,
                 ValueId totals) {
  const RowTeams teams(site.target.device, samples, width);
  const int64_t groups = base::ceil_div(int64_t{samples} * teams.lanes, teams.group);
  const Scratch partials = groups > 1 ? real_scratch(recipe, site, groups * total_count) : Scratch{};
  const Argument destination = groups > 1 ? Argument{partials} : Tensor{totals};
  recipe.launches.emplace_back(launch_rows(site, teams, samples, width, kernel,
                                           first + Arguments{destination, Tensor{site.graph.state}, samples}));
  if (groups > 1) append_slice_sum(recipe, site, {partials, groups, total_count, Tensor{totals}});
}

}  // namespace

void append(Recipe& recipe, const Site& site, const Softmax& op) {
  append_softmax(recipe, site, op.extent, "softmax", {Tensor{op.x}, Tensor{op.y}});
}

void append(Recipe& recipe, const Site& site, const SoftmaxGradient& op) {
  append_softmax(recipe, site, op.extent, "softmax_gradient", {Tensor{op.dy}, Tensor{op.y}, Tensor{op.dx}});
}

void append(Recipe& recipe, const Site& site, const CrossEntropy& op) {
  append_loss(recipe, site, op.samples, op.classes, "cross_entropy",
              {Tensor{op.scores}, Tensor{op.labels}, as_real(site, op.label_smoothing), Tensor{op.dscores}}, op.totals);
}

void append(Recipe& recipe, const Site& site, const SquaredError& op) {
  append_loss(recipe, site, op.samples, op.outputs, "squared_error", {Tensor{op.y}, Tensor{op.targets}, Tensor{op.dy}},
              op.totals);
}

}  // namespace convoy::backends::plain
