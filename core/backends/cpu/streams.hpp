#pragma once

// The memory-bound ops.

#include "core/backends/cpu/launch.hpp"

namespace convoy::backends::cpu {

Variant elementwise_variant();
Variant pool_variant();
Variant pool_gradient_variant();
Variant moments_variant();
Variant normalize_variant();
Variant normalize_sums_variant();
Variant normalize_gradient_variant();
Variant fold_variant();

// Finishes `op` from the results of kernels/cpu/block_moments.cl.
void add_moments_merge(Recipe& recipe, const Site& site, const Moments& op, Scratch blocks, int block_rows);

}  // namespace convoy::backends::cpu
