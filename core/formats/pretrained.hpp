#pragma once

#include <array>
#include <optional>

#include "core/base/log.hpp"
#include "core/layers/network.hpp"

namespace convoy::formats {

// Every parameter and running statistic: those of `weights_file` if one is named, and else drawn from the seed.
base::NamedTensors initial_weights(const layers::Network& network, uint64_t seed, const std::string& weights_file,
                                   const base::Log& log);

// The range of the pixels that a file's weights were trained on, if Convoy recorded it there.
std::optional<std::array<float, 2>> recorded_pixel_range(const std::string& weights_file);

// timm's mobilenetv2_100 and vgg16 are torchvision's networks under other names. Any other file comes back as it is.
base::NamedTensors with_torchvision_names(base::NamedTensors tensors);

}  // namespace convoy::formats
