#include "core/backends/matrix/narrow_choice.hpp"

#include "core/backends/matrix/slab_choice.hpp"

namespace convoy::backends::matrix {
namespace {

// Fields: warpgroups, blocks, columns, stages, lag, resident. A product's stages follow from the shape.
constexpr Tile narrow_product_table[] = {{1, 1, 128, 0, 1, 3}, {1, 2, 64, 0, 1, 3}, {2, 1, 64, 0, 1, 2},
                                         {1, 1, 64, 0, 1, 4},  {2, 2, 64, 0, 1, 1}, {1, 2, 32, 0, 1, 4},
                                         {1, 1, 32, 0, 1, 4}};
constexpr Tile narrow_weight_table[] = {{1, 1, 64, 4, 1, 4}, {1, 1, 32, 4, 1, 4}, {1, 2, 64, 4, 1, 3},
                                        {1, 2, 32, 4, 1, 4}, {2, 2, 64, 6, 1, 2}, {1, 4, 64, 6, 1, 2},
                                        {2, 2, 32, 6, 1, 2}};

constexpr int largest_filter = 256;

bool is_narrow(const ConvShape& shape) {
  return shape.groups == 1 && shape.input.channels % 8 == 0 && shape.input.channels < least_channels &&
         shape.window.taps() > 1 && shape.filter_size() <= largest_filter;
}

bool wastes_little(const ConvShape& shape, int tile_rows) {
  return 2 * rows_in_patches(shape.output, tile_rows) <= 3 * shape.output.rows();
}

// As kernels/matrix/narrow.cl counts them.
int64_t slab_bytes(const ConvShape& shape, int tile_rows) {
  const Window& window = shape.window;
  const int64_t height =
      int64_t{tile_rows / patch_width - 1} * window.stride_h + int64_t{window.height - 1} * window.dilation_h + 1;
  const int64_t width = int64_t{patch_width - 1} * window.stride_w + int64_t{window.width - 1} * window.dilation_w + 1;
  return base::round_up(height * width * (shape.input.channels / 8 | 1) * 16, 128);
}

Tile narrowed(Tile tile) {
  tile.slabs = tile.patches = tile.narrow = true;
  return tile;
}

}  // namespace

std::vector<Tile> narrow_product_tiles(const ConvShape& shape, const Product& product) {
  std::vector<Tile> tiles;
  for (Tile tile : narrow_product_table) {
    tile.stages = static_cast<int>(base::ceil_div(shape.filter_size(), 64));
    const int64_t bytes = int64_t{tile.stages} * tile.columns * 128 + 2 * slab_bytes(shape, tile.rows());
    if (is_narrow(shape) && wastes_little(shape, tile.rows()) && suits_columns(tile, product) &&
        fits_hopper(tile, bytes + staging_bytes(tile))) {
      tiles.push_back(narrowed(tile));
    }
  }
  return tiles;
}

std::vector<Tile> narrow_weight_tiles(const ConvShape& shape, bool through_norm) {
  if (!is_narrow(shape) || !wastes_little(shape, 64)) return {};
  std::vector<Tile> tiles;
  for (Tile tile : narrow_weight_table) {
    const int64_t bytes = tile.stages * (int64_t{through_norm ? 128 : 64} * 128 + slab_bytes(shape, 64));
    // The norm's input takes the room of some work-groups.
    while (through_norm && tile.resident > 2 && !fits_hopper(tile, bytes)) --tile.resident;
    const bool holds_filter =
        tile.rows() >= shape.filter_size() && (tile.rows() == 64 || tile.rows() < 2 * shape.filter_size());
    if (holds_filter && suits_columns(tile, narrow_weight_product(shape)) && fits_hopper(tile, bytes))
      tiles.push_back(narrowed(tile));
  }
  return tiles;
}

Product narrow_weight_product(const ConvShape& shape) {
  return {.rows = shape.filter_size(),
          .columns = shape.output.channels,
          .depth = rows_in_patches(shape.output, 64),
          .band = band_of(shape, Pass::weight_gradient)};
}

}  // namespace convoy::backends::matrix
