#pragma once

// Which tiles can take a convolution's pixels from slabs (kernels/matrix/slab.cl), and which of them suits it.

#include "core/backends/matrix/tile_choice.hpp"

namespace convoy::backends::matrix {

// With fewer channels, most of each step would multiply zeros.
constexpr int least_channels = 32;
constexpr int patch_width = 16;

// A result's pixels, and those by which its patches reach past it.
int64_t rows_in_patches(const Extent& result, int tile_rows);

// Of local memory, as kernels/matrix/epilogue.cl counts them.
int64_t staging_bytes(const Tile& tile);
// Whether the tile's resident work-groups fit a compute unit, each with so many bytes besides its line of zeros.
bool fits_hopper(const Tile& tile, int64_t bytes);

// Fastest first, by estimate; none if the shape allows no slab.
std::vector<Tile> rank_slab_tiles(const Site& site, const ConvShape& shape, const Product& product);
std::vector<Tile> rank_slab_weight_tiles(const Site& site, const ConvShape& shape);

// In the units of tile_choice.hpp's estimates.
double slab_cycles(const Site& site, const Tile& tile, const ConvShape& shape, const Product& product);
double slab_weight_cycles(const Site& site, const Tile& tile, const ConvShape& shape);

Product slab_weight_product(const ConvShape& shape);
int64_t ring_lines(const ConvShape& shape, const Tile& tile);

}  // namespace convoy::backends::matrix
