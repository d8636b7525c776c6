#pragma once

// What is slow to make and safe to lose. Any number of processes may share the folder. An entry that is missing,
// damaged, of another version or for another key reads as absent, and one that cannot be written is dropped.

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "core/runtime/abilities.hpp"

namespace convoy::runtime {

// Each is empty if the environment does not say.
std::filesystem::path folder_named_by(const char* variable);
std::filesystem::path user_cache_folder();  // $XDG_CACHE_HOME, else $HOME/.cache
std::filesystem::path cache_folder();       // $CONVOY_CACHE_DIR, else convoy/ in the user's

// The part of a key that changes with the device's model or its driver.
std::string cache_key_of(const Abilities& device);

// `shelf` is a sub-folder. A key is text of any length.
std::optional<std::string> load_cached(std::string_view shelf, std::string_view key);
bool has_cache_entry(std::string_view shelf, std::string_view key);  // without reading it, so it may be damaged
bool store_cached(std::string_view shelf, std::string_view key, std::string_view bytes);

}  // namespace convoy::runtime
