#include "launcher/run/locked_folder.hpp"

#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cerrno>
#include <chrono>
#include <thread>

#include "core/base/error.hpp"
#include "launcher/run/file_names.hpp"

namespace convoy::launcher {
namespace {

constexpr std::string_view open_files = "/proc/self/fd/";

DIR* make_and_open(const std::filesystem::path& name) {
  std::error_code error;
  std::filesystem::create_directories(name, error);
  if (DIR* folder = opendir(name.c_str())) return folder;
  if (!error) error.assign(errno, std::generic_category());
  throw base::InputError(fmt::format("output: the folder {} cannot be made: {}", name.string(), error.message()));
}

}  // namespace

LockedFolder::LockedFolder(const std::filesystem::path& name, const base::Log& log)
    : folder_(make_and_open(name), closedir), path_(fmt::format("{}{}", open_files, dirfd(folder_.get()))) {
  try {
    lock_file_.emplace(path_ / run_files::lock);
  } catch (const base::RunError& error) {
    throw base::InputError("output: " + with_folder_name(error.what(), name));
  }
  // The ranks of a killed job may outlive their launcher by a moment.
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(2);
  AppendedFile::Lock result{};
  while ((result = try_lock()) == AppendedFile::Lock::held_by_another) {
    if (std::chrono::steady_clock::now() > deadline) {
      throw base::InputError(
          fmt::format("{}: is in use by another job; wait for it to end, or choose another --output", name.string()));
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
  if (result == AppendedFile::Lock::unsupported) {
    log.warning(fmt::format("{}: this file system has no locks, so start only one job here", name.string()));
  }
}

// The file's lock reaches other hosts. The folder's own still holds when someone has emptied the folder.
AppendedFile::Lock LockedFolder::try_lock() const {
  const bool is_held = flock(dirfd(folder_.get()), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  return is_held ? AppendedFile::Lock::held_by_another : lock_file_->try_lock();
}

bool LockedFolder::was_deleted() const {
  struct stat status {};
  return fstat(dirfd(folder_.get()), &status) == 0 ? status.st_nlink == 0 : errno == ESTALE;
}

std::string with_folder_name(std::string message, const std::filesystem::path& name) {
  const std::string folder = (name / "").string();
  for (size_t at = 0; (at = message.find(open_files, at)) != std::string::npos; at += folder.size()) {
    const size_t end = message.find_first_not_of("0123456789", at + open_files.size());
    message.replace(at, end - at + (end != std::string::npos && message[end] == '/' ? 1 : 0), folder);
  }
  return message;
}

}  // namespace convoy::launcher
