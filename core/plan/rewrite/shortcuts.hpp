#pragma once

// For a residual block whose shortcut has layers of its own.

#include "core/backends/variant.hpp"

namespace convoy::plan {

// A strided 1x1 convolution's data gradient is mostly zeros. Where it is added to another data gradient, only its
// other pixels are stored, and that one's tile spreads them as it adds.
void keep_strided_gradients_dense(ir::Graph& graph, const backends::Target& target);

// Moves a shortcut's batch norm down to the block's own, so that one pass applies both and adds them.
void normalize_shortcuts_late(ir::Graph& graph);

}  // namespace convoy::plan
