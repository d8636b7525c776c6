#pragma once

// Which tile suits a product, and how its work is dealt out. These rules serve every shape that has not been tuned.

#include "core/ops/tensor_core/tile.hpp"

namespace convoy::ops::tensor_core {

struct Product {
  int64_t rows = 0, columns = 0, depth = 0;
  bool through_l1 = false;  // where one step reads the same pixels for several taps
  int phases = 1;           // a strided data gradient spreads its depth over this many results for each row
  int epilogue_reads = 0;   // tensors of the result's size
};

int64_t tile_count(const Tile& tile, const Product& product);

// How many work-groups share out the row tiles of one column tile.
int64_t row_slots(const Site& site, const Tile& tile, const Product& product);

// Into how many parts a weight gradient's depth is cut.
int depth_splits(const Site& site, const Tile& tile, const Product& product);

// Fastest first, by estimate.
std::vector<Tile> rank_gather_tiles(const Site& site, Instruction instruction, const Product& product);
std::vector<Tile> rank_weight_gradient_tiles(const Site& site, Instruction instruction, const Product& product);

}  // namespace convoy::ops::tensor_core
