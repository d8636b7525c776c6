#pragma once

#include "core/backends/cpu/product.hpp"

namespace convoy::backends::cpu {

// The usual depthwise convolutions: up to 7 pixels wide, with a stride of 1 or 2 and no dilation along the rows.
bool is_usual_depthwise(const ConvShape& shape);
runtime::ProgramSource depthwise_program(const Site& site, const Product& product,
                                         const std::string& file = "depthwise.cl");

Variant depthwise_forward_variant();
Variant depthwise_data_gradient_variant();
Variant depthwise_weight_gradient_variant();

}  // namespace convoy::backends::cpu
