#pragma once

#include <functional>

#include "core/backends/variant.hpp"

namespace convoy::plan {

// Trains each batch norm that follows a wanted 1x1 convolution inside that convolution, so that the tensor between them
// never exists. See core/ir/ops/folded_norm.hpp.
void fold_training_norms(ir::Graph& graph, const std::function<bool(const ir::ConvShape&)>& wanted);

// Whether the memory traffic that this saves outweighs the products and launches that it adds.
bool folding_pays(const ir::ConvShape& shape, base::DType storage_type, const backends::Target& target);

}  // namespace convoy::plan
