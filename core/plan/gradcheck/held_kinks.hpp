#pragma once

#include <utility>
#include <vector>

#include "core/ir/graph.hpp"

namespace convoy::gradcheck {

// A central difference that steps across a ReLU's kink, or changes a max pool's winner, is not the gradient, and a
// large network has such a kink within any step. So differences are taken on a forward pass in which each kink stays on
// the side where the original pass found it. That function is smooth, and has the same value and gradient.
struct HeldKinks {
  ir::Graph original;  // with each kink's input kept
  ir::Graph held;      // up to the loss
  // Each such input, and the value of `held` that it must be copied to.
  std::vector<std::pair<ir::ValueId, ir::ValueId>> anchors;
};

HeldKinks hold_kinks(ir::Graph graph);

}  // namespace convoy::gradcheck
