#pragma once

// The tiles for an input with few channels (kernels/matrix/narrow.cl).

#include "core/backends/matrix/tile_choice.hpp"

namespace convoy::backends::matrix {

// Fastest first; none if the shape does not suit them. `shape` is the one that the tile sees.
std::vector<Tile> narrow_product_tiles(const ConvShape& shape, const Product& product);
std::vector<Tile> narrow_weight_tiles(const ConvShape& shape, bool through_norm);

Product narrow_weight_product(const ConvShape& shape);

}  // namespace convoy::backends::matrix
