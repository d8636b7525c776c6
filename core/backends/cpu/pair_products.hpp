#pragma once

// Convolutions with one group on a CPU's bf16 instructions, which multiply pairs.

#include "core/backends/variant.hpp"

namespace convoy::backends::cpu {

// The three passes.
std::vector<Variant> amx_variants();
std::vector<Variant> emulated_amx_variants();
std::vector<Variant> avx512_bf16_variants();

}  // namespace convoy::backends::cpu
