#include "core/backends/matrix/slab_choice.hpp"

#include <algorithm>
#include <bit>

namespace convoy::backends::matrix {
namespace {

using base::ceil_div;
using base::round_up;

constexpr Tile slab_tile(int warpgroups, int blocks, int columns, int stages) {
  return {.warpgroups = warpgroups,
          .blocks = blocks,
          .columns = columns,
          .stages = stages,
          .lag = 1,
          .resident = 1,
          .slabs = true};
}

constexpr Tile slab_product_table[] = {slab_tile(2, 1, 256, 4), slab_tile(3, 1, 192, 4), slab_tile(3, 1, 160, 4),
                                       slab_tile(2, 2, 128, 4), slab_tile(3, 1, 128, 5), slab_tile(2, 1, 128, 5),
                                       slab_tile(2, 2, 96, 5),  slab_tile(3, 2, 64, 5),  slab_tile(2, 2, 64, 5),
                                       slab_tile(3, 2, 32, 5),  slab_tile(2, 1, 64, 8)};
// Tiles that hold all their weights. Their stages follow from the shape.
constexpr Tile held_weights_table[] = {{4, 1, 64, 0, 1, 1}, {2, 1, 64, 0, 1, 1}, {1, 2, 64, 0, 1, 2},
                                       {1, 1, 64, 0, 1, 3}, {3, 2, 32, 0, 1, 1}, {2, 2, 32, 0, 1, 1}};
// A warpgroup for each column of a 3x3 window.
constexpr Tile slab_weight_table[] = {slab_tile(3, 1, 256, 4), slab_tile(3, 1, 192, 5), slab_tile(3, 1, 128, 5),
                                      slab_tile(3, 3, 64, 5), slab_tile(3, 3, 32, 5)};

bool shifts_whole_image(const ConvShape& shape) {
  const Window& window = shape.window;
  return window.taps() > 1 && window.stride_h == 1 && window.stride_w == 1 &&
         shape.input.height == shape.output.height && shape.input.width == shape.output.width;
}

// In pixels, from the first tap to the last of so many rows of the window.
int64_t reach(const ConvShape& shape, int window_rows) {
  const Window& window = shape.window;
  return int64_t{window_rows - 1} * window.dilation_h * shape.input.width +
         int64_t{window.width - 1} * window.dilation_w;
}

int steps_ahead(const Tile& tile) { return tile.stages - 1 - tile.lag; }

// A line is 128 bytes.
bool has_room(const Tile& tile, const Band& band, int64_t slab_lines) {
  const bool transposed = band.pass != Pass::forward && band.groups == 1;
  const int64_t stage_lines = transposed ? round_up(tile.columns, 64) : band.product_columns(tile.columns);
  return fits_hopper(tile, (tile.stages * stage_lines + slab_lines) * 128);
}

// These rates are fitted to an H200's timings of 88 sites, where the choice among all tiles, gathered ones too, is on
// average 0.5% slower than the best.
constexpr double cycles_between_steps = 150, cycles_per_result = 0.085, share_for_each_read = 0.9;
// Held weights spare most barriers, and let the next slab load during the epilogue. Fitted to an H100.
constexpr double share_with_held_weights = 0.8;
// Finding a patch's pixels takes more arithmetic than masking those of a run. Measured on an H200.
constexpr double share_with_patches = 1.04;

// A narrow tile waits for local memory, since each fragment serves few products.
double slab_step_cycles(const Tile& tile, const Band& band) {
  const int multiplied = band.product_columns(tile.columns);
  const double columns = std::max(1.02 * multiplied, 0.67 * multiplied + 37);
  return cycles_between_steps / tile.resident + tile.rows() * 64 * columns / products_per_cycle;
}

int64_t slab_lines(const ConvShape& shape, const Tile& tile) {
  if (!tile.patches) return round_up(tile.rows() + reach(shape, shape.window.height), 8);
  const Window& window = shape.window;
  const int64_t height = tile.rows() / patch_width + int64_t{window.height - 1} * window.dilation_h;
  return round_up(height * (patch_width + int64_t{window.width - 1} * window.dilation_w), 8);
}

std::vector<Tile> slab_product_candidates(const Band& band, int taps) {
  std::vector<Tile> tiles;
  for (const Tile& tile : slab_product_table) {
    if (steps_ahead(tile) <= taps) tiles.push_back(tile);
  }
  for (Tile tile : held_weights_table) {
    tile.slabs = tile.held_weights = true;
    tile.stages = taps * static_cast<int>(ceil_div(band.channels, 64));
    tiles.push_back(tile);
  }
  for (Tile tile : std::vector(tiles)) {
    tile.patches = true;
    tiles.push_back(tile);
  }
  return tiles;
}

}  // namespace

int64_t rows_in_patches(const Extent& result, int tile_rows) {
  return result.samples * round_up(result.height, tile_rows / patch_width) * round_up(result.width, patch_width);
}

int64_t staging_bytes(const Tile& tile) { return int64_t{tile.items()} / 32 * 8 * (tile.columns * 2 + 16); }

// A compute unit has 228 KiB, of which it keeps one for each work-group.
bool fits_hopper(const Tile& tile, int64_t bytes) {
  return (round_up(bytes + 128, 1024) + 1024) * tile.resident <= 228 << 10;
}

double slab_cycles(const Site& site, const Tile& tile, const ConvShape& shape, const Product& product) {
  const int64_t slices = ceil_div(product.depth / shape.window.taps(), 16);
  // A step has at least two slices.
  const double steps = shape.window.taps() * (static_cast<double>(slices) + (slices % 4 == 1 ? 1 : 0)) / 4;
  const auto stored = static_cast<double>(tile.rows() * std::bit_ceil(static_cast<unsigned>(tile.columns)));
  const double epilogue = cycles_per_result * stored * (1 + share_for_each_read * product.epilogue_reads);
  Product tiled = product;
  if (tile.patches) tiled.rows = rows_in_patches(shape.output, tile.rows());
  return (tile.held_weights ? share_with_held_weights : 1) * (tile.patches ? share_with_patches : 1) *
         tiles_in_turn(site, tile, tiled) * (steps * slab_step_cycles(tile, product.band) + epilogue);
}

double slab_weight_cycles(const Site& site, const Tile& tile, const ConvShape& shape) {
  const Product product = slab_weight_product(shape);
  return split_cycles(site, tile, product, slab_step_cycles(tile, product.band));
}

std::vector<Tile> rank_slab_tiles(const Site& site, const ConvShape& shape, const Product& product) {
  if (!shifts_whole_image(shape) || product.depth / shape.window.taps() < least_channels) return {};
  std::vector<Tile> tiles;
  for (const Tile& tile : slab_product_candidates(product.band, shape.window.taps())) {
    if (tile.patches && rows_in_patches(shape.output, tile.rows()) > 2 * product.rows) continue;
    if (suits_columns(tile, product) &&
        has_room(tile, product.band, 2 * slab_lines(shape, tile) + staging_bytes(tile) / 128)) {
      tiles.push_back(tile);
    }
  }
  return fastest_first(tiles, [&](const Tile& tile) { return slab_cycles(site, tile, shape, product); });
}

std::vector<Tile> rank_slab_weight_tiles(const Site& site, const ConvShape& shape) {
  const bool three_by_three = shape.window.height == 3 && shape.window.width == 3;
  const Band band = band_of(shape, Pass::weight_gradient);
  if (!shifts_whole_image(shape) || !three_by_three || band.channels < least_channels) return {};
  std::vector<Tile> tiles;
  for (const Tile& tile : slab_weight_table) {
    if (band.allows(tile.columns) && has_room(tile, band, ring_lines(shape, tile))) tiles.push_back(tile);
  }
  return fastest_first(tiles, [&](const Tile& tile) { return slab_weight_cycles(site, tile, shape); });
}

Product slab_weight_product(const ConvShape& shape) {
  const Band band = band_of(shape, Pass::weight_gradient);
  return {.rows = shape.window.taps() * round_up(band.channels, 64),
          .columns = shape.output.channels,
          .depth = shape.output.rows(),
          .band = band};
}

int64_t ring_lines(const ConvShape& shape, const Tile& tile) {
  const int64_t steps = ceil_div(reach(shape, tile.blocks), 64) + steps_ahead(tile) + 1;
  return 64 * static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(steps)));
}

}  // namespace convoy::backends::matrix
