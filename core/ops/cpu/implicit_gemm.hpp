#pragma once

#include "core/ops/variant.hpp"

namespace convoy::ops::cpu {

// Any convolution, with groups and depthwise ones among them.
Variant forward_variant();
Variant data_gradient_variant();
Variant weight_gradient_variant();

}  // namespace convoy::ops::cpu
