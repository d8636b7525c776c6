#pragma once

#include "core/backends/variant.hpp"

namespace convoy::backends::portable {

// Each does all three passes.
Variant depthwise_variant();
Variant winograd_variant();
Variant implicit_gemm_variant();
Variant im2col_variant();

// MatMul, and attention with its scores in scratch memory.
Variant batched_product_variant();

}  // namespace convoy::backends::portable
