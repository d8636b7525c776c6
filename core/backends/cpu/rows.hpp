#pragma once

// The ops of kernels/cpu/rows.cl.

#include "core/backends/cpu/launch.hpp"

namespace convoy::backends::cpu {

Variant layer_norm_variant();
Variant layer_norm_gradient_variant();
Variant group_norm_variant();
Variant group_norm_gradient_variant();
Variant softmax_variant();   // and its gradient
Variant channels_variant();  // the copies of a concat, in both passes

// A kernel that takes ROW_PARAMETERS of kernels/cpu/layer_norm.cl, and then `arguments`.
void add_row_launch(Recipe& recipe, const KernelContext& context, const Extent& extent, const char* kernel,
                    const Arguments& arguments);

}  // namespace convoy::backends::cpu
