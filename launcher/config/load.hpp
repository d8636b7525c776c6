#pragma once

#include <filesystem>

#include "core/base/error.hpp"
#include "core/config/experiment.hpp"
#include "core/config/node.hpp"
#include "launcher/command.hpp"

namespace convoy::launcher {

// CONFIG, --set and --output, followed by `more`.
std::vector<Option> config_options(std::vector<Option> more = {});

enum class Purpose { training, evaluation };  // evaluation needs no model and no training samples

// A config that has been read and checked. Throws base::InputError.
class ConfigFile {
 public:
  explicit ConfigFile(const std::filesystem::path& path, const std::vector<std::string>& assignments = {},
                      Purpose purpose = Purpose::training);
  // The command's CONFIG with its --set and --output flags applied.
  explicit ConfigFile(const Arguments& arguments, Purpose purpose = Purpose::training);

  // Runs `work`. An input error that starts with one of this config's keys or paths gains its file and line.
  template <class Work>
  auto blaming(Work work) const {
    try {
      return work();
    } catch (const base::InputError& error) {
      throw base::InputError(locate(error.what()));
    }
  }

  config::Experiment experiment;

 private:
  std::string locate(const std::string& message) const;

  config::Node root_;
};

// Every setting, defaults too. Reading it gives the same experiment.
std::string experiment_yaml(config::Experiment experiment);

}  // namespace convoy::launcher
