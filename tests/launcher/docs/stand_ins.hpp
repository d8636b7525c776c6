#pragma once

#include <filesystem>
#include <string>

namespace convoy::launcher {

// A config that extends `original` and trains it in one step, on tiny files that are made below `folder` in place of
// the data and weights that it names.
std::string shrunk_config(const std::filesystem::path& original, const std::filesystem::path& folder);

void save_photo(const std::filesystem::path& path, int seed = 0);

}  // namespace convoy::launcher
