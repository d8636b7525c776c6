#pragma once

#include "launcher/config/node.hpp"

namespace convoy::launcher {

// Both leave out a map's null values.
std::string write_yaml(const Node& map);
std::string write_yaml_line(const Node& node);

// In double quotes, as both YAML and JSON read it.
std::string in_quotes(std::string_view text);

}  // namespace convoy::launcher
