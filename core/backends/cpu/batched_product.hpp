#pragma once

#include "core/backends/variant.hpp"

namespace convoy::backends::cpu {

// MatMul, and attention with its scores in scratch memory.
Variant batched_product_variant();

}  // namespace convoy::backends::cpu
