#pragma once

#include "core/backends/variant.hpp"

namespace convoy::backends::cpu {

// A usual depthwise convolution and one or two 1x1 convolutions after it, each with its clamp.
Variant separable_variant();

}  // namespace convoy::backends::cpu
