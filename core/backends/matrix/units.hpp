#pragma once

// What the host must know of each matrix instruction. Its lanes are described in kernels/matrix/multiply/*.cl.

#include <span>

#include "core/backends/matrix/tile.hpp"

namespace convoy::backends::matrix {

struct Units {
  Instruction instruction;
  const char* macro;  // that chooses its code
  int wave;           // the items that run one instruction, under kernels/matrix/waves.cl; 0 for NVIDIA's
  std::span<const Tile> gather_tiles, weight_tiles;
};

const Units& units_of(Instruction instruction);

// The defines that kernels/matrix/hardware.cl and the product need.
void define_units(runtime::ProgramSource& source, const Site& site, Instruction instruction);

// Those of the pass's tiles that the device can run, each with no more resident groups than local memory has room for.
std::vector<Tile> tiles_that_fit(const Site& site, Instruction instruction, Pass pass);

}  // namespace convoy::backends::matrix
