#pragma once

#include "core/base/named_tensors.hpp"
#include "core/layers/model.hpp"

namespace convoy::layers {

base::HostTensor draw_parameter(const Model& model, size_t index, uint64_t seed);

// Throws base::InputError, which starts with `label`, unless these are exactly the model's tensors.
void check_weights(const Model& model, const base::NamedTensors& weights, const std::string& label);

}  // namespace convoy::layers
