#include <algorithm>

#include "core/backends/portable/product.hpp"

namespace convoy::backends::portable {
namespace {

struct RatedTile {
  ProductTile tile;
  double speed;  // of its inner loop on a full compute unit, beside the best
};

// In each, a work-group has at least as many work-items as the tile has rows or columns, and its two stages can
// hold two floats for each of a work-item's columns. The bias gradient and the moments rely on that.
constexpr RatedTile rated_tiles[] = {
    {{128, 128, 8, 8}, 1.00}, {{128, 64, 8, 8}, 0.96},  {{64, 128, 8, 8}, 0.96}, {{128, 128, 8, 16}, 0.95},
    {{128, 64, 16, 8}, 0.94}, {{64, 128, 16, 8}, 0.94}, {{64, 64, 8, 8}, 0.88},  {{128, 32, 8, 4}, 0.68},
    {{64, 32, 16, 4}, 0.62},  {{32, 64, 16, 4}, 0.62},
};

constexpr size_t most_tunings = 7;

bool can_run(const ProductTile& tile, const runtime::Abilities& device) {
  const auto local_bytes = sizeof(float) * 2 * tile.depth * (tile.rows + tile.columns + 8);
  return tile.group_size() <= device.max_work_group && local_bytes <= device.local_bytes;
}

// The time of the busiest compute unit, counted in multiply-adds.
double estimate_time(const RatedTile& rated, const ProductSize& size, int units) {
  constexpr double tile_overhead = 24, copy_cost = 60;  // both as extra depth
  constexpr double launch_cost = 4e5, items_to_hide_latency = 384;
  const ProductTile& tile = rated.tile;
  const auto groups = static_cast<double>(base::ceil_div(tile.count_in(size) * tile.splits, units));
  const double busy = std::min(1.0, 0.2 + 0.8 * groups * tile.group_size() / items_to_hide_latency);
  const double depth = static_cast<double>(tile.split_depth(size)) + tile_overhead;
  const double area = groups * tile.rows * tile.columns;
  return area * depth / (rated.speed * busy) + (tile.splits > 1 ? area * copy_cost + launch_cost : 0);
}

// The splits that come closest to giving each compute unit `groups_per_unit`, without passing it.
int splits_to_fill(ProductTile tile, const ProductSize& size, const Target& target, int groups_per_unit) {
  constexpr int64_t least_depth = 32, most_copy_bytes = 128 << 20;
  const int64_t allowed = std::min(most_copy_bytes, static_cast<int64_t>(target.device.max_allocation));
  const int64_t splits = std::min({int64_t{units_to_fill(target)} * groups_per_unit / tile.count_in(size),
                                   size.depth / least_depth, allowed / int64_t{sizeof(float)} / size.split_stride});
  tile.splits = static_cast<int>(std::max<int64_t>(splits, 1));
  return static_cast<int>(base::ceil_div(size.depth, tile.split_depth(size)));
}

}  // namespace

Tuning ProductTile::as_tuning() const {
  return {{"rows", rows}, {"columns", columns}, {"depth", depth}, {"item_rows", item_rows}, {"splits", splits}};
}

ProductTile ProductTile::from(const Tuning& tuning) {
  return {tuning.at("rows"), tuning.at("columns"), tuning.at("depth"), tuning.at("item_rows"), tuning.at("splits")};
}

std::vector<Tuning> product_tunings(const Convolution& convolution, const Target& target) {
  const ProductSize size = product_size(convolution);
  std::vector<std::pair<double, ProductTile>> timed;
  for (RatedTile rated : rated_tiles) {
    if (!can_run(rated.tile, target.device)) continue;
    timed.emplace_back(estimate_time(rated, size, units_to_fill(target)), rated.tile);
    for (const int groups_per_unit : {1, 2, 3, 4, 6, 8, 12}) {
      rated.tile.splits = splits_to_fill(rated.tile, size, target, groups_per_unit);
      const double time = estimate_time(rated, size, units_to_fill(target));
      if (time < timed.back().first) timed.back() = {time, rated.tile};
    }
  }
  std::stable_sort(timed.begin(), timed.end(), [](const auto& a, const auto& b) { return a.first < b.first; });
  std::vector<Tuning> tunings;
  for (size_t i = 0; i < std::min(timed.size(), most_tunings); ++i) tunings.push_back(timed[i].second.as_tuning());
  return tunings;
}

}  // namespace convoy::backends::portable
