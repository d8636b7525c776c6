#pragma once

// Which tile suits a product, and how its work is divided. These rules serve every shape that has not been tuned.

#include <functional>

#include "core/backends/matrix/tile.hpp"

namespace convoy::backends::matrix {

struct Product {
  int64_t rows = 0, columns = 0, depth = 0;
  bool through_l1 = false;  // where one step reads the same pixels for several taps
  int phases = 1;           // a strided data gradient spreads its depth over this many results for each row
  int epilogue_reads = 0;   // tensors of the result's size
  Band band;
  bool smooth_activation = false;  // or its gradient, in the epilogue; it takes about as long as two stores
};

int64_t tile_count(const Tile& tile, const Product& product);

// How many work-groups share out the row tiles of one column tile.
int64_t row_slots(const Site& site, const Tile& tile, const Product& product);

// Into how many parts a weight gradient's depth is cut.
int depth_splits(const Site& site, const Tile& tile, const Product& product);

// Whether a tile wastes few of a result's columns. A width that is no power of two idles part of the epilogue, so it
// serves only where it wastes fewer than the usual ones.
bool suits_columns(const Tile& tile, const Product& product);

// How many tiles of a result the busiest compute unit takes.
double tiles_in_turn(const Site& site, const Tile& tile, const Product& product);

// Estimates, in clock cycles of one compute unit.
constexpr double products_per_cycle = 2048;
double gather_cycles(const Site& site, const Tile& tile, const Product& product);
double weight_gradient_cycles(const Site& site, const Tile& tile, const Product& product);
// Of a product whose depth is split, given one work-group's step.
double split_cycles(const Site& site, const Tile& tile, const Product& product, double cycles_of_a_step);

std::vector<Tile> fastest_first(std::vector<Tile> tiles, const std::function<double(const Tile&)>& cycles);

// Fastest first, by estimate.
std::vector<Tile> rank_gather_tiles(const Site& site, Instruction instruction, const Product& product);
std::vector<Tile> rank_weight_gradient_tiles(const Site& site, Instruction instruction, const Product& product);

}  // namespace convoy::backends::matrix
