#pragma once

#include "core/layers/model.hpp"

namespace convoy::layers {

// Runs the model again on each mirror image of its input, and returns the mean of those outputs and `scores`. Outputs
// that are images are mirrored back first. `left_out` is as for lower().
ValueId average_over_flips(const Model& model, ir::Builder& builder, ValueId scores, const Node* left_out,
                           config::Flips flips);

}  // namespace convoy::layers
