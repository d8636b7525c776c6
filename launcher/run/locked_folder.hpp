#pragma once

#include <dirent.h>

#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "core/base/log.hpp"
#include "launcher/run/appended_file.hpp"

namespace convoy::launcher {

// A folder that one job has to itself. It is made if it is missing.
class LockedFolder {
 public:
  // Throws base::InputError if another job has it, or if it cannot be written.
  LockedFolder(const std::filesystem::path& name, const base::Log& log);

  // Leads to the folder that was locked, even after that was moved, and nowhere after it was deleted. Its name might
  // by then be another job's.
  const std::filesystem::path& path() const { return path_; }
  bool was_deleted() const;

 private:
  AppendedFile::Lock try_lock() const;

  std::unique_ptr<DIR, int (*)(DIR*)> folder_;
  std::filesystem::path path_;
  std::optional<AppendedFile> lock_file_;
};

// Puts the name that the user knows in place of a LockedFolder's path.
std::string with_folder_name(std::string message, const std::filesystem::path& name);

}  // namespace convoy::launcher
