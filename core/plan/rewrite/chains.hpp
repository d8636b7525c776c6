#pragma once

#include "core/ir/graph.hpp"
#include "core/runtime/abilities.hpp"

namespace convoy::plan {

// A broadcast's gradient moves up to the product that it sums, so that the product is never stored.
void sum_after_multiplying(ir::Graph& graph);

// Broadcasts, products with them, and a batch norm with its SiLU or GELU are not stored if chains are all that read
// them. Each such reader gets the ops again, just before it. So does attention, with the join of its q, k and v.
void recompute_in_chains(ir::Graph& graph, const runtime::Abilities& device);

// Where the gradients of several views of one tensor are added up, as of attention's queries, keys and values, moves
// them next to each other. One chain then writes the sum once.
void scatter_together(ir::Graph& graph);

}  // namespace convoy::plan
