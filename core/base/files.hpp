#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>

namespace convoy::base {

// Throws InputError with the path and the system's reason.
std::string read_file(const std::filesystem::path& path);

enum class Durability { synced, cache };

// Writes beside `path` and renames, so a reader sees the old file or the whole new one. Throws RunError.
void write_atomically(const std::filesystem::path& path, std::span<const std::string_view> parts,
                      Durability durability = Durability::synced);
void write_atomically(const std::filesystem::path& path, std::string_view bytes,
                      Durability durability = Durability::synced);

// Whether this is what a process leaves behind when it is killed inside write_atomically.
bool is_partial_file(const std::filesystem::path& path);

}  // namespace convoy::base
