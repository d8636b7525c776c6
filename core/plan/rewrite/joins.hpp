#pragma once

#include "core/backends/variant.hpp"

namespace convoy::plan {

// A batch norm after a concat takes each part's moments once, however many later concats hold that part.
void take_moments_by_part(ir::Graph& graph);

// Moves each slice that an Add reads up to that Add, where a kernel can read the channels in place.
void slice_before_adding(ir::Graph& graph);

// A concat that only convolutions read is repeated before each, and its gradient's slices follow the op that makes it.
// The tiles then read and write the parts, and the whole is never stored.
void join_in_convolutions(ir::Graph& graph, const backends::Target& target);

}  // namespace convoy::plan
