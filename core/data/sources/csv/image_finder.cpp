#include "core/data/sources/csv/image_finder.hpp"

#include <algorithm>

#include "core/base/encoding.hpp"
#include "core/data/sources/labels/spelling.hpp"
#include "core/data/sources/paths.hpp"

namespace convoy::data {

ImageFinder::ImageFinder(const std::filesystem::path& table, const std::string& root)
    : folder_(root.empty() ? table.parent_path() : std::filesystem::path(root)), has_root_(!root.empty()) {}

std::vector<std::string> ImageFinder::matches(std::string name) {
  name = with_slashes(std::move(name));
  // Lists such as Places365's write "/a/abbey/1.jpg" for a file below the root.
  if (has_root_ && name.starts_with('/')) {
    if (!slash_means_root_) slash_means_root_ = is_folder(name.substr(1, name.rfind('/')));
    if (*slash_means_root_) name.erase(0, 1);
  }
  if (!base::is_ascii(name)) name = as_on_disk(name);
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

// macOS takes the accents in files' names apart, and tables seldom do.
std::string ImageFinder::as_on_disk(const std::string& name) {
  if (std::error_code absent; std::filesystem::exists(folder_ / name, absent)) return name;
  std::filesystem::path found;
  for (const std::filesystem::path& part : std::filesystem::path(name)) found /= entry_spelt_like(part, found);
  return found;
}

std::string ImageFinder::entry_spelt_like(const std::string& part, const std::string& below) {
  if (base::is_ascii(part) || !is_folder(below)) return part;
  const auto [folder, fresh] = spellings_.try_emplace(below);
  std::map<std::string, std::string>& entries = folder->second;
  if (fresh) {
    const FolderContents contents = list_folder(folder_ / below / ".");
    const auto add = [&](const std::string& entry) {
      entries[entry] = entry;
      entries.emplace(canonical_name(entry), entry);
    };
    std::ranges::for_each(contents.folders, add);
    std::ranges::for_each(contents.files, add);
    for (const std::string& file : contents.files) add(file.substr(0, file.rfind('.')));
  }
  const auto found = entries.find(entries.contains(part) ? part : canonical_name(part));
  return found != entries.end() ? found->second : part;
}

const std::vector<std::string>& ImageFinder::files_in(const std::string& below) {
  const auto [entry, fresh] = listed_.try_emplace(below);
  if (fresh && is_folder(below)) entry->second = list_folder(folder_ / below / ".").files;
  return entry->second;
}

bool ImageFinder::is_folder(const std::string& below) const {
  std::error_code absent;
  return std::filesystem::is_directory(folder_ / below / ".", absent);
}

std::string with_slashes(std::string path) {
  std::replace(path.begin(), path.end(), '\\', '/');
  return path;
}

}  // namespace convoy::data
