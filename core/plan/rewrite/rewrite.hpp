#pragma once

#include "core/backends/variant.hpp"

namespace convoy::plan {

// The same results from less memory traffic. Values keep their ids.
// - A relu before a max pool moves after it, where it has a fraction of the elements.
// - On a GPU, a batch norm before a max pool takes its backward sums from the pooled tensor.
// - On a GPU, a relu's gradient reads a mask of bits instead of the whole output.
// - On matrix units, a batch norm trains inside the widening 1x1 convolution before it (folds.hpp).
// - On a GPU, concats share their parts' moments, and their gradients are read in place (joins.hpp).
// - On tensor cores, attention over many tokens keeps its softmax's divisors (attention.hpp).
ir::Graph rewrite(ir::Graph graph, const backends::Target& target);

}  // namespace convoy::plan
