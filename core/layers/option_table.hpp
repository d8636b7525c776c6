#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/config/layer_spec.hpp"

namespace convoy::layers {

enum class OptionType {
  boolean,
  integer,
  real,
  choice,
  size,         // a number or [h, w]
  padding,      // a size, or one of `choices`
  layer_list,   // goes to LayerSpec::lists under the option's name
  layer_lists,  // goes to LayerSpec::lists as "<name>.0", "<name>.1", ...
};

struct OptionRule {
  std::string name;
  OptionType type = OptionType::integer;
  std::string help;
  bool required = false;
  std::optional<config::OptionValue> fallback;
  std::vector<std::string> choices;
};

// What a parser or a schema needs to know of a layer type. Every type also takes `name` and `from`.
// Ranges are checked by make_network.
struct LayerRules {
  std::string type;
  std::string help;
  std::vector<OptionRule> options;
};

std::vector<LayerRules> built_in_layer_rules();
std::vector<std::string> preset_names();

}  // namespace convoy::layers
