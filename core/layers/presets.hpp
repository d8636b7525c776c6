#pragma once

#include <string>
#include <vector>

#include "core/config/layer_spec.hpp"
#include "core/formats/named_tensors.hpp"

namespace convoy::layers {

// Throws base::InputError for an unknown name.
std::vector<config::LayerSpec> preset_layers(const std::string& name, int classes);

// timm's mobilenetv2_100 and vgg16 are torchvision's networks under other names. Any other file comes back as it is.
formats::NamedTensors with_torchvision_names(formats::NamedTensors tensors);

}  // namespace convoy::layers
