#pragma once

#include <filesystem>

#include "core/config/experiment.hpp"
#include "launcher/command.hpp"

namespace convoy::launcher {

// CONFIG and --set, followed by `more`.
std::vector<Option> config_options(std::vector<Option> more = {});

// The command's CONFIG with its --set and --output flags applied. Both throw base::InputError.
config::Experiment load_experiment(const Arguments& arguments);
config::Experiment load_experiment(const std::filesystem::path& path, const std::vector<std::string>& assignments = {});

}  // namespace convoy::launcher
