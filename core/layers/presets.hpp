#pragma once

#include <string>
#include <vector>

#include "core/config/layer_spec.hpp"

namespace convoy::layers {

// Throws base::InputError for an unknown name.
std::vector<config::LayerSpec> preset_layers(const std::string& name, int classes);

}  // namespace convoy::layers
