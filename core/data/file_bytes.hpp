#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

namespace convoy::data {

struct FileBytes {
  std::string name;  // for messages
  std::string_view bytes;
  std::shared_ptr<const void> owner;
  // Set for a watched file. It copies a part of `bytes` without touching the mapping, which raises SIGBUS once the file
  // is cut short. Throws base::RunError if the file has been written to since it was mapped.
  std::function<std::string(std::string_view part)> checked_copy;

  // Throws base::InputError.
  [[noreturn]] void reject(std::string_view cause) const;
  [[noreturn]] void reject_without(std::string_view library) const;  // one that this build lacks
};

FileBytes owning_bytes(std::string name, std::string bytes);

// Mapped, so that it may exceed memory.
FileBytes map_file(const std::string& path);

// The same, for a file that is read for as long as a run lasts. It stays open, for `checked_copy`.
FileBytes map_and_watch_file(const std::string& path);

// A gzipped file's content, in memory. Any other file is returned as it is.
FileBytes gunzipped(FileBytes file);

// All that there is from `offset` on, up to `limit` bytes.
std::string read_part(const std::string& path, uint64_t offset, uint64_t limit);

// Has the system start to read a part into its cache, and does not wait. A failure is left for read_part to report.
void advise_reading(const std::string& path, uint64_t offset, uint64_t bytes);

// What a file's first bytes show it to be, as in "a zip archive", and the cure. Empty if they show nothing.
std::string describe_container(std::string_view bytes);

inline uint64_t read_unsigned(std::string_view bytes, bool big_endian) {
  uint64_t value = 0;
  for (size_t at = 0; at < bytes.size(); ++at) {
    value = value << 8 | static_cast<uint8_t>(bytes[big_endian ? at : bytes.size() - 1 - at]);
  }
  return value;
}

}  // namespace convoy::data
