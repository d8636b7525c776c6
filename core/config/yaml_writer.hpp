#pragma once

#include "core/config/node.hpp"

namespace convoy::config {

// Both leave out a map's null values.
std::string write_yaml(const Node& map);
std::string write_yaml_line(const Node& node);

}  // namespace convoy::config
