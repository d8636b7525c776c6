#pragma once

#include "core/ops/cases.hpp"
#include "core/ops/geometry.hpp"

namespace convoy::testing {

// Any window, stride, padding, dilation and grouping, on a small image.
ops::ConvShape random_conv_shape(uint64_t seed);

// The three passes of that convolution, each with a random run of ops after it.
std::vector<ops::OpCase> random_convolution_cases(uint64_t seed);

// Pooling, normalisation, softmax and the losses on a random extent.
std::vector<ops::OpCase> random_other_cases(uint64_t seed);

const ops::OpCase& case_named(const std::string& name);

}  // namespace convoy::testing
