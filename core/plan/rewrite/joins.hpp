#pragma once

#include "core/ir/graph.hpp"

namespace convoy::plan {

// A batch norm after a concat takes each part's moments once, however many later concats hold that part.
void take_moments_by_part(ir::Graph& graph);

// Moves each slice that an Add reads up to that Add, where a kernel can read the channels in place.
void slice_before_adding(ir::Graph& graph);

}  // namespace convoy::plan
