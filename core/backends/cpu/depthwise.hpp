#pragma once

#include "core/backends/variant.hpp"

namespace convoy::backends::cpu {

// The usual depthwise convolutions: up to 7 pixels wide, with a stride of 1 or 2 and no dilation along the rows.
Variant separable_variant();  // a depthwise convolution and the 1x1 after it
Variant depthwise_forward_variant();
Variant depthwise_data_gradient_variant();
Variant depthwise_weight_gradient_variant();

}  // namespace convoy::backends::cpu
