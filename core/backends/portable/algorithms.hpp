#pragma once

#include "core/backends/variant.hpp"

namespace convoy::backends::portable {

// Each does all three passes.
Variant depthwise_variant();
Variant winograd_variant();
Variant implicit_gemm_variant();
Variant im2col_variant();

}  // namespace convoy::backends::portable
