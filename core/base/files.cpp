#include "core/base/files.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <random>

#include "core/base/error.hpp"

namespace convoy::base {
namespace {

constexpr std::string_view partial_extension = ".convoy-partial";

struct OpenFile {
  int descriptor;
  ~OpenFile() {
    if (descriptor >= 0) close(descriptor);
  }
};

std::string system_reason() { return std::generic_category().message(errno); }

bool write_all(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) bytes.remove_prefix(written);
  }
  return true;
}

}  // namespace

std::string read_file(const std::filesystem::path& path) {
  const OpenFile file{open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  std::string bytes;
  std::error_code no_size;
  if (const auto size = std::filesystem::file_size(path, no_size); !no_size) bytes.reserve(size);
  char block[1 << 16];
  while (file.descriptor >= 0) {
    const ssize_t count = read(file.descriptor, block, sizeof block);
    if (count == 0) return bytes;
    if (count < 0 && errno != EINTR) break;
    if (count > 0) bytes.append(block, count);
  }
  throw InputError(fmt::format("{}: cannot be read: {}", path.string(), system_reason()));
}

void write_atomically(const std::filesystem::path& path, std::span<const std::string_view> parts,
                      Durability durability) {
  // Process numbers repeat across the hosts that share a folder, so the name is random.
  const std::string partial = fmt::format("{}.{:08x}{}", path.string(), std::random_device{}(), partial_extension);
  const OpenFile file{open(partial.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666)};
  bool good = file.descriptor >= 0;
  for (const std::string_view part : parts) good = good && write_all(file.descriptor, part);
  if (durability == Durability::synced) good = good && fsync(file.descriptor) == 0;
  if (!good || rename(partial.c_str(), path.c_str()) != 0) {
    const std::string reason = system_reason();
    unlink(partial.c_str());
    throw RunError(fmt::format("{}: cannot be written: {}", path.string(), reason));
  }
  if (durability == Durability::synced) {
    const OpenFile folder{open(path.has_parent_path() ? path.parent_path().c_str() : ".", O_RDONLY | O_CLOEXEC)};
    if (folder.descriptor >= 0) fsync(folder.descriptor);
  }
}

void write_atomically(const std::filesystem::path& path, std::string_view bytes, Durability durability) {
  write_atomically(path, std::span(&bytes, 1), durability);
}

bool is_partial_file(const std::filesystem::path& path) { return path.extension() == partial_extension; }

}  // namespace convoy::base
