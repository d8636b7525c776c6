#pragma once

#include "core/config/node.hpp"

namespace convoy::launcher {

// A config file laid over those that it extends, with each "a.b=VALUE" then applied. Throws base::InputError.
config::Node read_document(const std::filesystem::path& path, const std::vector<std::string>& assignments);

// The assignments alone, with no file under them.
config::Node read_assignments(const std::vector<std::string>& assignments);

}  // namespace convoy::launcher
