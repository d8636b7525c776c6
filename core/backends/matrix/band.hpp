#pragma once

// The host's side of kernels/matrix/band.cl.

#include "core/backends/variant.hpp"

namespace convoy::backends::matrix {

enum class Pass { forward, data_gradient, weight_gradient };

// The source channels that a tile sums over. A weight gradient's results are its filters.
struct Band {
  Pass pass = Pass::forward;
  int groups = 1, source_group = 0, result_group = 0;
  int channels = 0;
  int tile_results = 0;  // how many result channels a tile must have; 0 for any
  int block = 0;         // the side of the squares that hold all of a tile's weights, if they are smaller than it
  bool whole = true;     // no band reaches past the source's channels

  bool allows(int results) const { return tile_results == 0 || results == tile_results; }
  int product_columns(int tile_columns) const { return block > 0 ? block : tile_columns; }
};

Band band_of(const ConvShape& shape, Pass pass);

// The weights as the tile reads them. With several groups, this adds the launch that arranges them.
Argument band_weights(Recipe& recipe, const Band& band, int taps, Argument weight);

}  // namespace convoy::backends::matrix
