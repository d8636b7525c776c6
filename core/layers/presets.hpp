#pragma once

#include <string>
#include <vector>

#include "core/base/named_tensors.hpp"
#include "core/config/layer_spec.hpp"

namespace convoy::layers {

// Throws base::InputError for an unknown name.
std::vector<config::LayerSpec> preset_layers(const std::string& name, int classes);

// timm's mobilenetv2_100 and vgg16 are torchvision's networks under other names. Any other file comes back as it is.
base::NamedTensors with_torchvision_names(base::NamedTensors tensors);

}  // namespace convoy::layers
