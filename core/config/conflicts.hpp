#pragma once

#include "core/config/experiment.hpp"

namespace convoy::config {

// Throws base::InputError, which starts with the key to blame, for train and parallel settings that exclude each other
// on any devices.
void refuse_conflicts(const TrainSpec& train, const ParallelSpec& parallel);

}  // namespace convoy::config
