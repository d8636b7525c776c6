#pragma once

#include "core/backends/variant.hpp"

namespace convoy::backends::cpu {

// Any convolution, with groups and depthwise ones among them.
Variant forward_variant();
Variant data_gradient_variant();
Variant weight_gradient_variant();

}  // namespace convoy::backends::cpu
