#include "core/data/sources/csv/image_finder.hpp"

#include <algorithm>

#include "core/data/sources/paths.hpp"

namespace convoy::data {

std::vector<std::string> ImageFinder::matches(std::string name) {
  name = with_slashes(std::move(name));
  if (has_image_extension(name)) return {name};
  const size_t last_part = name.rfind('/') + 1;
  const std::string below = name.substr(0, last_part), stem = name.substr(last_part) + ".";
  const std::vector<std::string>& files = files_in(below);
  if (std::binary_search(files.begin(), files.end(), name.substr(last_part))) return {name};
  std::vector<std::string> found;
  for (auto file = std::ranges::lower_bound(files, stem); file != files.end() && file->starts_with(stem); ++file) {
    if (file->rfind('.') + 1 == stem.size() && has_image_extension(*file)) found.push_back(below + *file);
  }
  return found;
}

const std::vector<std::string>& ImageFinder::files_in(const std::string& below) {
  const auto [entry, fresh] = listed_.try_emplace(below);
  if (!fresh) return entry->second;
  const std::filesystem::path folder = folder_ / below / ".";
  if (std::error_code absent; std::filesystem::is_directory(folder, absent)) entry->second = list_folder(folder).files;
  return entry->second;
}

std::string with_slashes(std::string path) {
  std::replace(path.begin(), path.end(), '\\', '/');
  return path;
}

}  // namespace convoy::data
