#pragma once

#include "core/ops/variant.hpp"

namespace convoy::ops::portable {

// Each does all three passes.
Variant depthwise_variant();
Variant winograd_variant();
Variant implicit_gemm_variant();
Variant im2col_variant();

}  // namespace convoy::ops::portable
