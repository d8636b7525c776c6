#pragma once

// The host's side of kernels/matrix/stem.cl.

#include "core/backends/variant.hpp"

namespace convoy::backends::matrix {

// Whether packing pays: the image has few channels, and is large enough to repay one more launch.
bool packs_stem(const ConvShape& shape);

// The shape that the tile sees: the packed one if packs_stem, else one whose tensors lie as this one's do.
ConvShape tiled_shape(const ConvShape& shape);

struct TiledOperands {
  Argument x, weight;
};

// If packs_stem, adds the launch that packs x and (unless it is no_value) the weight.
TiledOperands pack_operands(Recipe& recipe, const Site& site, const ConvShape& shape, ValueId x, ValueId weight);

// PACKED_STEM, and the STEM_* sizes if it is set.
void define_stem(runtime::ProgramSource& source, const ConvShape& shape);

}  // namespace convoy::backends::matrix
