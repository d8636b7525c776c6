#include "core/backends/matrix/tile_choice.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/backends/matrix/units.hpp"

namespace convoy::backends::matrix {
namespace {

using base::ceil_div;

// The rates are fitted to an H200's timings of the ResNets' layers,
// where the first choice is on average 2% slower than the best.
constexpr double loaded_bytes_per_cycle = 50, stored_bytes_per_cycle = 30;
constexpr double step_latency = 700, read_latency_per_column = 5, launch_latency = 5000;

// Products and loads overlap only in part.
double gathered_step_cycles(const Tile& tile) {
  const double product = tile.rows() * tile.columns * 64 / products_per_cycle;
  return std::hypot(product, (tile.rows() + tile.columns) * 128 / loaded_bytes_per_cycle);
}

double least_step_cycles(const Tile& tile) { return step_latency / std::max(tile.stages - 1 - tile.lag, 1); }

bool is_half_empty(const Tile& tile, const Product& product) {
  return tile.columns > 32 && tile.columns >= 2 * product.columns;
}

double groups_on_a_unit(const Site& site, const Tile& tile, int64_t groups) {
  return static_cast<double>(ceil_div(groups * tile.resident, concurrent_groups(site, tile)));
}

std::vector<Tile> suitable_tiles(std::span<const Tile> table, const Product& product) {
  std::vector<Tile> tiles;
  for (Tile tile : table) {
    tile.through_l1 = product.through_l1;
    if (tile.rows() <= 128 || tile.rows() < 2 * product.rows) tiles.push_back(tile);
  }
  return tiles;
}

}  // namespace

int64_t tile_count(const Tile& tile, const Product& product) {
  return ceil_div(product.rows, tile.rows()) * ceil_div(product.columns, tile.columns);
}

int64_t row_slots(const Site& site, const Tile& tile, const Product& product) {
  const int64_t room = concurrent_groups(site, tile) / ceil_div(product.columns, tile.columns);
  return std::clamp<int64_t>(room, 1, ceil_div(product.rows, tile.rows()));
}

int depth_splits(const Site& site, const Tile& tile, const Product& product) {
  constexpr int64_t least_steps = 4;
  const int64_t most = std::max<int64_t>(product.depth / 64 / least_steps, 1);
  return static_cast<int>(std::clamp<int64_t>(concurrent_groups(site, tile) / tile_count(tile, product), 1, most));
}

bool suits_columns(const Tile& tile, const Product& product) {
  if (product.band.groups > 1) return product.band.allows(tile.columns);
  if (is_half_empty(tile, product)) return false;
  const auto power_of_two = static_cast<int64_t>(std::bit_ceil(static_cast<unsigned>(tile.columns)));
  return tile.columns == power_of_two || base::round_up(product.columns, tile.columns) <
                                             base::round_up(product.columns, std::min<int64_t>(power_of_two, 128));
}

double tiles_in_turn(const Site& site, const Tile& tile, const Product& product) {
  const int64_t slots = row_slots(site, tile, product);
  return groups_on_a_unit(site, tile, slots * ceil_div(product.columns, tile.columns)) *
         static_cast<double>(ceil_div(ceil_div(product.rows, tile.rows()), slots));
}

double gather_cycles(const Site& site, const Tile& tile, const Product& product) {
  const double groups =
      groups_on_a_unit(site, tile, row_slots(site, tile, product) * ceil_div(product.columns, tile.columns));
  const double rounds = tiles_in_turn(site, tile, product) / groups;
  const double step = std::max(groups * gathered_step_cycles(tile), least_step_cycles(tile));
  const double steps = static_cast<double>(ceil_div(product.depth, 64)) * step;
  const int moves = 1 + product.epilogue_reads + (product.smooth_activation ? 2 : 0);
  const double stores = groups * product.phases * tile.rows() * tile.columns * 2 * moves / stored_bytes_per_cycle;
  // A band's phases have too few steps to hide any of the reads' latency.
  const double latency = read_latency_per_column * (product.band.groups > 1 ? product.phases : 1);
  const double reads = latency * product.phases * product.epilogue_reads * tile.blocks * tile.columns;
  // Only another work-group's steps hide the stores.
  return rounds * (std::max(steps, stores) + std::min(steps, stores) / groups + reads);
}

double split_cycles(const Site& site, const Tile& tile, const Product& product, double cycles_of_a_step) {
  const int splits = depth_splits(site, tile, product);
  const double groups = groups_on_a_unit(site, tile, splits * tile_count(tile, product));
  const auto steps = static_cast<double>(ceil_div(ceil_div(product.depth, 64), splits));
  const double stores = groups * tile.rows() * tile.columns * 4 / stored_bytes_per_cycle;
  const double step = std::max(groups * cycles_of_a_step, least_step_cycles(tile));
  return steps * step + (splits > 1 ? 2 * stores + launch_latency : stores);
}

double weight_gradient_cycles(const Site& site, const Tile& tile, const Product& product) {
  // On an H100, this tile's steps take as long as those of 256 rows by 128 columns.
  const double slowing = tile.columns == 192 && tile.resident == 1 ? 1.25 : 1;
  return split_cycles(site, tile, product, slowing * gathered_step_cycles(tile));
}

std::vector<Tile> fastest_first(std::vector<Tile> tiles, const std::function<double(const Tile&)>& cycles) {
  std::stable_sort(tiles.begin(), tiles.end(), [&](const Tile& a, const Tile& b) { return cycles(a) < cycles(b); });
  return tiles;
}

std::vector<Tile> rank_gather_tiles(const Site& site, Instruction instruction, const Product& product) {
  std::vector<Tile> tiles = suitable_tiles(tiles_that_fit(site, instruction, product.band.pass), product);
  std::erase_if(tiles, [&](const Tile& tile) { return !suits_columns(tile, product); });
  return fastest_first(tiles, [&](const Tile& tile) { return gather_cycles(site, tile, product); });
}

std::vector<Tile> rank_weight_gradient_tiles(const Site& site, Instruction instruction, const Product& product) {
  std::vector<Tile> tiles = suitable_tiles(tiles_that_fit(site, instruction, Pass::weight_gradient), product);
  std::erase_if(tiles, [&](const Tile& tile) {
    return product.band.groups > 1 ? !product.band.allows(tile.rows()) : is_half_empty(tile, product);
  });
  return fastest_first(tiles, [&](const Tile& tile) { return weight_gradient_cycles(site, tile, product); });
}

}  // namespace convoy::backends::matrix
