#pragma once

// The sums over pixels that a tile takes beside its results, as kernels/matrix/tile_statistics.cl finishes them.

#include "core/backends/matrix/gather_run.hpp"
#include "core/backends/matrix/tile.hpp"

namespace convoy::backends::matrix {

// Adds a tile's launch, with the defines and the last arguments of its statistics, and any launch that finishes them.
// `slots` work-groups share each tile of columns.
void add_with_statistics(Recipe& recipe, const Site& site, const GatherRun& match, Instruction instruction,
                         KernelLaunch launch, int64_t slots);

}  // namespace convoy::backends::matrix
