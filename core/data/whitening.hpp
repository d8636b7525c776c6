#pragma once

#include "core/data/dataset.hpp"
#include "core/layers/network.hpp"

namespace convoy::data {

// Finds the filters of each `whiten` layer from a sample of the normalised training images, unless `weights` already
// has filters that were found or set. Returns whether it changed any.
bool fit_whitening(const layers::Network& network, const Dataset& train, const config::NormalizeSpec& normalize,
                   base::NamedTensors& weights);

}  // namespace convoy::data
