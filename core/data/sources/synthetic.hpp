#pragma once

#include "core/data/dataset.hpp"

namespace convoy::data {

// Noise over a pattern for each class, so a model can learn it. The images repeat beyond a bounded pool.
Splits synthetic_splits(const config::DataSpec& spec, base::ImageShape shape, uint64_t seed);

}  // namespace convoy::data
