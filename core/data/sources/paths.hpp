#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/log.hpp"

namespace convoy::data {

// Expands `{000..146}` and `{a,b}`.
std::vector<std::string> expand_braces(std::string_view pattern);

// Expands braces, `*`, `?` and `[a-z]`; a glob's matches come in byte order. A name that exists is
// taken as it is. Throws base::InputError for a pattern that matches nothing and for a path that comes twice.
std::vector<std::string> expand_paths(const std::vector<std::string>& patterns);

// Hidden files and folders, and what file managers and archivers leave behind.
bool is_clutter(std::string_view name);

// In lower case and without the dot; empty if there is none.
std::string extension_of(std::string_view path);

// True also for formats that cannot be decoded, so that such a file is reported and not passed over.
bool has_image_extension(std::string_view path);

struct FolderContents {
  std::vector<std::string> folders, files;  // names, in byte order and without clutter
  std::vector<std::string> lost_folders;    // links that lead nowhere, and are not named as files are
};

FolderContents list_folder(const std::string& path);

struct FoundImages {
  std::vector<std::string> paths;  // relative to the folder, in byte order
  int64_t other_files = 0;
  std::string first_other_file;
  std::vector<std::string> lost_folders;  // whole paths

  void report_omissions(const base::Log& log) const;
};

// To any depth, following links.
FoundImages find_images(const std::string& folder);

}  // namespace convoy::data
