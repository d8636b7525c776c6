#pragma once

// An experiment as text.

#include "core/config/experiment.hpp"
#include "launcher/config/fields.hpp"

namespace convoy::launcher {

// Every setting, defaults too. Reading it gives the same experiment.
std::string experiment_yaml(config::Experiment experiment);

// Keys that are unset are absent.
config::Settings settings_of(config::Experiment experiment);

// Of a key of settings_of.
Role role_of(std::string_view key);

// A JSON Schema (draft 7) of config files.
std::string config_schema();

}  // namespace convoy::launcher
