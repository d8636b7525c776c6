#pragma once

#include "core/backends/variant.hpp"

namespace convoy::backends::cpu {

// 3x3 convolutions with a stride of 1 and channels that fill whole vectors, in a quarter of the multiplications.
Variant winograd_variant();  // the forward pass and the data gradient
Variant winograd_weight_gradient_variant();

}  // namespace convoy::backends::cpu
