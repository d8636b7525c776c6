#pragma once

#include <exception>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace convoy::launcher {

enum class ExitStatus { done = 0, failed = 1, bad_input = 2, stopped_early = 75 };

ExitStatus status_of(const std::exception& error);

enum class Takes { nothing, one, many };

// "--steps" is an optional flag, and "CONFIG" a required word. A flag that takes many is repeated for each.
struct Option {
  std::string name;
  std::string help;
  Takes takes = Takes::one;
  std::string value_name = "VALUE";
};

// What the user gave, by option name. A value of the wrong kind throws base::InputError.
class Arguments {
 public:
  explicit Arguments(std::map<std::string, std::vector<std::string>> given) : given_(std::move(given)) {}

  bool has(const std::string& name) const { return given_.contains(name); }
  std::string text(const std::string& name) const;  // empty if absent
  std::vector<std::string> texts(const std::string& name) const;
  std::optional<int> positive_integer(const std::string& name) const;
  std::optional<double> positive_real(const std::string& name) const;

 private:
  std::map<std::string, std::vector<std::string>> given_;
};

// `run` prints its own results, and throws to fail: base::InputError for exit status 2, anything else for 1.
struct Command {
  std::string name, summary, example;
  std::vector<Option> options;
  ExitStatus (*run)(const Arguments&) = nullptr;
};

// Throws base::InputError unless its folder exists and it has this extension, so swapped arguments replace nothing.
void check_file_to_write(const std::filesystem::path& target, const std::string& extension);

inline Option model_option() { return {"MODEL", "A model.safetensors, a best.safetensors or a checkpoint"}; }
inline Option json_option() { return {"--json", "Print only JSON on standard output", Takes::nothing}; }

}  // namespace convoy::launcher
