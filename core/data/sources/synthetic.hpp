#pragma once

#include "core/data/dataset.hpp"

namespace convoy::data {

// Noise over a pattern for each class, so a model can learn it. The images repeat beyond a bounded pool.
// Targets other than a class follow from the pixels, and floats are 0 or 1.
Splits synthetic_splits(const config::DataSpec& spec, uint64_t seed, config::TargetInfo target = {});

}  // namespace convoy::data
