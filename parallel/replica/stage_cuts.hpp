#pragma once

#include "parallel/replica/stages.hpp"

namespace convoy::parallel {

// Evens out the stages' memory. Throws base::InputError if the model has too few layers.
StageCuts choose_cuts(const ir::Graph& training, int stages);

// As planned for a nominal device, so that ranks with different devices agree.
uint64_t fullest_stage_bytes(const ir::Graph& training, const StageCuts& cuts);

}  // namespace convoy::parallel
