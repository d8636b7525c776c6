#pragma once

// The part of the table of keys that comes from the layers' own rules in core/layers.

#include "core/config/keys.hpp"

namespace convoy::launcher {

const config::LayerCatalog& layer_catalog();

// In a schema, nested layers refer to `layer_definition`.
config::Field layer_field(config::LayerSpec& layer);
config::Field layer_list_field(std::vector<config::LayerSpec>& layers);
constexpr const char* layer_definition = "layer";

}  // namespace convoy::launcher
