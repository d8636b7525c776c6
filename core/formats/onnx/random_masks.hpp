#pragma once

#include "core/layers/onnx_graph.hpp"

namespace convoy::formats {

// An export in training mode spells stochastic depth with random numbers. This makes a Dropout of each such mask, so
// that its draws repeat on any layout, and so that evaluation takes its mean.
void respell_random_masks(layers::OnnxGraph& graph);

}  // namespace convoy::formats
