#pragma once

#include "core/ir/builder.hpp"

namespace convoy::ir {

// In an inference graph, folds each batch norm into the convolution before it, where nothing else reads that result.
void fold_batch_norms(Builder& builder);

}  // namespace convoy::ir
