#pragma once

#include "core/ir/graph.hpp"

namespace convoy::plan {

// Trades time for memory. The forward pass is cut into blocks, and of all but the last only the activations that a
// later block reads are kept. The backward pass finds a block's others again when it first needs one.
void recompute_activations(ir::Graph& graph);

}  // namespace convoy::plan
