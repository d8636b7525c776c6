#pragma once

#include "core/config/node.hpp"

namespace convoy::launcher {

constexpr size_t max_config_bytes = 1 << 20;
constexpr size_t max_config_depth = 64;
constexpr size_t max_config_values = 100'000;  // with aliases expanded

// One document. Throws base::InputError.
config::Node read_yaml(std::string_view bytes, const std::shared_ptr<const config::Source>& source);

}  // namespace convoy::launcher
