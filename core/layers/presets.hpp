#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/config/layer_spec.hpp"

namespace convoy::layers {

// In place of a preset's own. Neither changes the names of its tensors.
struct DropRates {
  std::optional<double> dropout, drop_path;
};

// Throws base::InputError for an unknown name.
std::vector<config::LayerSpec> preset_layers(const std::string& name, int classes, const DropRates& rates = {});

}  // namespace convoy::layers
