#pragma once

#include "core/backends/variant.hpp"

namespace convoy::plan {

// The same results from less memory traffic. Values keep their ids.
// - A relu before a max pool moves after it, where it has a fraction of the elements.
// - On a GPU, a batch norm before a max pool takes its backward sums from the pooled tensor.
// - On a GPU, a relu's gradient reads a mask of bits instead of the whole output.
ir::Graph rewrite(ir::Graph graph, const backends::Target& target);

}  // namespace convoy::plan
