#pragma once

// The host's side of kernels/matrix/tile.cl.

#include <algorithm>

#include "core/backends/matrix/band.hpp"

namespace convoy::backends::matrix {

using Instruction = runtime::MatrixInstruction;

struct Tile {
  int warpgroups = 2, blocks = 1, columns = 128;
  int stages = 3, lag = 0;
  int resident = 2;  // work-groups that share a compute unit, which caps their registers
  bool through_l1 = false;
  bool slabs = false;         // see kernels/matrix/slab.cl; without them, each step gathers its pixels
  bool held_weights = false;  // with slabs: there is a stage for each step
  bool patches = false;       // with slabs: the rows are a patch of an image, 16 pixels wide
  bool narrow = false;        // with patches: see kernels/matrix/narrow.cl

  int rows() const { return warpgroups * blocks * 64; }
  int items() const { return warpgroups * 128; }
  // An item's registers that hold no sum.
  int spare_registers() const { return std::min(255, 65536 / (items() * resident)) - blocks * columns / 2; }
};

Tuning to_tuning(const Tile& tile);
Tile to_tile(const Tuning& tuning);

// Whether a product of this shape can run by this instruction on the site's target.
bool fits(const Site& site, Instruction instruction, const ConvShape& shape);

// How many work-groups of this tile the device runs at once.
int64_t concurrent_groups(const Site& site, const Tile& tile);

void define_shape(runtime::ProgramSource& source, const ConvShape& shape);
runtime::ProgramSource tile_source(const Site& site, const std::string& file, Instruction instruction, const Tile& tile,
                                   const ConvShape& shape, Pass pass);

}  // namespace convoy::backends::matrix
