#pragma once

#include "core/config/experiment.hpp"
#include "launcher/config/fields.hpp"

namespace convoy::launcher {

// Every config key, tied to `experiment`.
Field experiment_field(config::Experiment& experiment);

Field data_field(config::DataSpec& data);

// A layer's keys come from its rules in core/layers. In a schema, nested layers refer to `layer_definition`.
Field layer_field(config::LayerSpec& layer);
Field layer_list_field(std::vector<config::LayerSpec>& layers);
constexpr std::string_view layer_definition = "layer";

}  // namespace convoy::launcher
