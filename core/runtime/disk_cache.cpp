#include "core/runtime/disk_cache.hpp"

#include <fmt/core.h>

#include <cstdlib>

#include "core/base/error.hpp"
#include "core/base/files.hpp"
#include "core/base/text.hpp"

namespace convoy::runtime {
namespace {

std::filesystem::path entry_path(std::string_view shelf, std::string_view key) {
  return cache_folder() / shelf / fmt::format("{:016x}", base::hash_bytes(key));
}

// The format's version, a second hash of the key, and the checksum of what follows.
std::string entry_header(std::string_view key, std::string_view bytes) {
  return fmt::format("convoy-cache 1 {:016x} {:016x}\n", base::hash_bytes(key, 1), base::hash_bytes(bytes));
}

}  // namespace

std::filesystem::path folder_named_by(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr ? value : "";
}

std::filesystem::path user_cache_folder() {
  if (auto caches = folder_named_by("XDG_CACHE_HOME"); !caches.empty()) return caches;
  const auto home = folder_named_by("HOME");
  return home.empty() ? home : home / ".cache";
}

std::filesystem::path cache_folder() {
  if (auto own = folder_named_by("CONVOY_CACHE_DIR"); !own.empty()) return own;
  const auto caches = user_cache_folder();
  return caches.empty() ? caches : caches / "convoy";
}

std::string cache_key_of(const Abilities& device) {
  return base::join({device.platform, device.name, device.driver, ""}, "\n");
}

std::optional<std::string> load_cached(std::string_view shelf, std::string_view key) {
  if (cache_folder().empty()) return std::nullopt;
  try {
    const std::string entry = base::read_file(entry_path(shelf, key));
    const size_t header_size = entry.find('\n') + 1;
    std::string bytes = entry.substr(header_size);
    if (entry.compare(0, header_size, entry_header(key, bytes)) != 0) return std::nullopt;
    return bytes;
  } catch (const base::InputError&) {
    return std::nullopt;
  }
}

bool has_cache_entry(std::string_view shelf, std::string_view key) {
  std::error_code absent;
  return !cache_folder().empty() && std::filesystem::exists(entry_path(shelf, key), absent);
}

bool store_cached(std::string_view shelf, std::string_view key, std::string_view bytes) {
  if (cache_folder().empty()) return false;
  const std::filesystem::path path = entry_path(shelf, key);
  std::error_code shown_by_the_write;
  std::filesystem::create_directories(path.parent_path(), shown_by_the_write);
  try {
    base::write_atomically(path, entry_header(key, bytes).append(bytes), base::Durability::cache);
    return true;
  } catch (const base::RunError&) {
    return false;
  }
}

}  // namespace convoy::runtime
