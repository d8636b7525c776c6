#include "launcher/profile_table.hpp"

#include <fmt/core.h>

#include <cmath>

#include "launcher/console.hpp"

namespace convoy::launcher {
namespace {

using Cells = std::vector<std::string>;

Cells with_figures(Cells cells, const plan::ProfileRow& row, double total_seconds) {
  const auto if_any = [](double amount, const std::string& text) { return amount > 0 ? text : ""; };
  cells.push_back(fmt::format("{:.1f}", 1e6 * row.seconds));
  cells.push_back(fmt::format("{:.1f}%", 100 * row.seconds / total_seconds));
  cells.push_back(if_any(row.flops, fmt::format("{:.3f}", 1e-12 * row.flops / row.recipe_seconds)));
  cells.push_back(if_any(row.bytes, fmt::format("{:.1f}", 1e-9 * row.bytes / row.recipe_seconds)));
  cells.push_back(if_any(row.floor_seconds, fmt::format("{:.1f}", 1e6 * row.floor_seconds)));
  cells.push_back(if_any(row.floor_seconds, fmt::format("{:.2f}", row.recipe_seconds / row.floor_seconds)));
  return cells;
}

Cells with_figure_names(Cells cells) {
  cells.insert(cells.end(), {"us", "share", "TFLOP/s", "GB/s", "floor us", "x floor"});
  return cells;
}

}  // namespace

std::string format_profile(const plan::Profile& profile) {
  plan::ProfileRow total = profile.total();
  std::vector<Cells> launches{with_figure_names({"layer", "variant", "kernel"})};
  launches.front().push_back("work");
  for (const plan::ProfileRow& row : profile.launches) {
    launches.emplace_back(with_figures({row.layer, row.variant, row.kernel}, row, total.seconds)).push_back(row.work);
  }
  std::vector<plan::ProfileRow> sums = profile.by_kernel();
  total.variant = "all";
  sums.push_back(total);
  std::vector<Cells> kernels{with_figure_names({"variant", "kernel", "launches"})};
  for (const plan::ProfileRow& row : sums) {
    kernels.push_back(with_figures({row.variant, row.kernel, std::to_string(row.launches)}, row, total.seconds));
  }
  return fmt::format("{}\n\n{}\n\nFloors are for {:.3f} TFLOP/s (estimated) and {:.0f} GB/s (measured)\n",
                     format_table(launches, "lllrrrrrrl"), format_table(kernels, "llrrrrrrr"),
                     1e-12 * profile.ceilings.flops_per_second, 1e-9 * profile.ceilings.bytes_per_second);
}

Json profile_as_json(const plan::Profile& profile) {
  Json rows = Json::array();
  for (const plan::ProfileRow& row : profile.launches) {
    rows.push_back({{"layer", row.layer},
                    {"variant", row.variant},
                    {"kernel", row.kernel},
                    {"work", row.work},
                    {"ms", 1e3 * row.seconds},
                    {"flops", std::llround(row.flops)},
                    {"bytes", std::llround(row.bytes)},
                    {"floor_ms", 1e3 * row.floor_seconds}});
  }
  return rows;
}

}  // namespace convoy::launcher
