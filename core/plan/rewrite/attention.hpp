#pragma once

#include "core/ir/graph.hpp"

namespace convoy::plan {

// Has attention over so many tokens or more keep its softmax's divisors for the backward pass. That spares a sweep, but
// takes the weights' mean gradient from the rounded output, so it is for long sequences, where the sweep costs most.
void keep_log_sums(ir::Graph& graph, int least_tokens = 768);

}  // namespace convoy::plan
