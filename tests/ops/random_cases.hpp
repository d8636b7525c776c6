#pragma once

#include "core/backends/cases.hpp"
#include "core/ir/geometry.hpp"

namespace convoy::testing {

// Any window, stride, padding, dilation and grouping, on a small image.
ir::ConvShape random_conv_shape(uint64_t seed);

// The three passes of that convolution, each with a random run of ops after it.
std::vector<backends::OpCase> random_convolution_cases(uint64_t seed);

// Pooling, normalisation, softmax and the losses on a random extent.
std::vector<backends::OpCase> random_other_cases(uint64_t seed);

const backends::OpCase& case_named(const std::string& name);

}  // namespace convoy::testing
