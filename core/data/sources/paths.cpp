#include "core/data/sources/paths.hpp"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <optional>
#include <set>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/data/limits.hpp"

namespace convoy::data {
namespace {

namespace fs = std::filesystem;

bool path_exists(const fs::path& path) {
  std::error_code unreachable;
  return fs::exists(path, unreachable);
}

[[noreturn]] void reject_expansion(std::string_view pattern) {
  throw base::InputError(fmt::format("{}: expands to more than the limit of {} paths", pattern, max_expanded_paths));
}

std::optional<uint64_t> whole_number(std::string_view text) {
  uint32_t number = 0;
  const auto result = std::from_chars(text.data(), text.data() + text.size(), number);
  if (result.ec != std::errc{} || result.ptr != text.data() + text.size()) return std::nullopt;
  return number;
}

// What a pair of braces stands for. Empty if they are only part of a name.
std::vector<std::string> brace_choices(std::string_view inside) {
  std::vector<std::string> choices;
  if (const size_t dots = inside.find(".."); dots != inside.npos) {
    const auto first = whole_number(inside.substr(0, dots)), last = whole_number(inside.substr(dots + 2));
    if (!first || !last || *last < *first) return {};
    if (*last - *first >= max_expanded_paths) reject_expansion(inside);
    for (uint64_t number = *first; number <= *last; ++number) choices.push_back(fmt::format("{:0{}}", number, dots));
  } else if (inside.find(',') != inside.npos) {
    for (size_t begin = 0; begin <= inside.size(); begin += choices.back().size() + 1) {
      choices.emplace_back(inside.substr(begin, inside.find(',', begin) - begin));
    }
  }
  return choices;
}

// Part by part, so that brackets in the name of a folder on the way are not taken for a pattern.
std::vector<fs::path> match_glob(const fs::path& pattern) {
  std::vector<fs::path> heads{""};
  for (const fs::path& part : pattern) {
    std::vector<fs::path> longer;
    for (const fs::path& head : heads) {
      const fs::path folder = head.empty() ? "." : head;
      if (path_exists(head / part)) {
        longer.push_back(head / part);
      } else if (std::error_code unreachable;
                 part.native().find_first_of("*?[") != std::string::npos && fs::is_directory(folder, unreachable)) {
        auto [names, files, lost] = list_folder(folder);
        names.insert(names.end(), lost.begin(), lost.end());
        names.insert(names.end(), files.begin(), files.end());
        std::sort(names.begin(), names.end());
        for (const std::string& name : names) {
          if (fnmatch(part.c_str(), name.c_str(), 0) == 0) longer.push_back(head / name);
        }
      }
    }
    heads = std::move(longer);
  }
  return heads;
}

// Classes may have dots in their names too, as "001.Albatross" has.
bool is_named_as_file(std::string_view name) {
  constexpr std::string_view extensions[] = {"txt", "md",  "csv", "tsv", "json", "xml", "yaml", "yml",
                                             "log", "npy", "npz", "zip", "tar",  "gz",  "pdf",  "py"};
  return has_image_extension(name) || std::ranges::find(extensions, extension_of(name)) != std::end(extensions);
}

void search_folder(const fs::path& root, const fs::path& below, std::vector<fs::path>& way, FoundImages& found) {
  const FolderContents contents = list_folder(root / below);
  std::error_code vanished;
  const fs::path real = fs::canonical(root / below, vanished);
  if (std::find(way.begin(), way.end(), real) != way.end()) return;  // a link back to a folder on the way here
  for (const std::string& name : contents.files) {
    if (has_image_extension(name)) {
      found.paths.push_back(below / name);
    } else if (found.other_files++ == 0) {
      found.first_other_file = root / below / name;
    }
  }
  for (const std::string& name : contents.lost_folders) found.lost_folders.push_back(root / below / name);
  way.push_back(real);
  for (const std::string& name : contents.folders) search_folder(root, below / name, way, found);
  way.pop_back();
}

}  // namespace

std::vector<std::string> expand_braces(std::string_view pattern) {
  std::vector<std::string> heads{""};
  for (std::string_view rest = pattern; !rest.empty();) {
    const size_t close = rest.find('}'), open = close == rest.npos ? rest.npos : rest.rfind('{', close);
    const std::string_view piece = rest.substr(0, close == rest.npos ? rest.npos : close + 1);
    rest.remove_prefix(piece.size());
    const auto choices = brace_choices(open == rest.npos ? "" : piece.substr(open + 1, close - open - 1));
    if (heads.size() * choices.size() > max_expanded_paths) reject_expansion(pattern);
    std::vector<std::string> longer;
    for (const std::string& head : heads) {
      if (choices.empty()) longer.push_back(head + std::string(piece));
      for (const std::string& choice : choices) longer.push_back(head + std::string(piece.substr(0, open)) + choice);
    }
    heads = std::move(longer);
  }
  return heads;
}

std::vector<std::string> expand_paths(const std::vector<std::string>& patterns) {
  std::vector<std::string> paths;
  std::set<fs::path> seen;
  for (const std::string& pattern : patterns) {
    for (const std::string& glob : path_exists(pattern) ? std::vector{pattern} : expand_braces(pattern)) {
      const auto matches = match_glob(glob);
      if (glob.empty() || matches.empty()) throw base::InputError(glob + ": no such file or folder; check the path");
      for (const fs::path& match : matches) {
        if (!seen.insert(match.lexically_normal()).second) {
          throw base::InputError(match.string() + ": is named twice, so its samples would count twice");
        }
        paths.push_back(match);
      }
    }
  }
  return paths;
}

bool is_clutter(std::string_view name) {
  const std::string lower = base::lower_case(name);
  return name.starts_with('.') || lower == "thumbs.db" || lower == "desktop.ini" || lower == "__macosx" ||
         lower == "@eadir" || lower == "lost+found" || lower == "$recycle.bin" || lower == "icon\r";
}

std::string extension_of(std::string_view path) {
  const size_t mark = path.find_last_of("./");
  return mark == path.npos || path[mark] == '/' ? "" : base::lower_case(path.substr(mark + 1));
}

bool has_image_extension(std::string_view path) {
  constexpr std::string_view extensions[] = {"jpg",  "jpeg", "jpe",  "jfif", "png", "bmp", "gif", "webp", "tif",
                                             "tiff", "heic", "heif", "avif", "ppm", "pgm", "jp2", "jxl"};
  return std::find(std::begin(extensions), std::end(extensions), extension_of(path)) != std::end(extensions);
}

FolderContents list_folder(const std::string& path) {
  FolderContents contents;
  std::error_code error;
  for (fs::directory_iterator entry(path, error); !error && entry != fs::directory_iterator(); entry.increment(error)) {
    std::string name = entry->path().filename();
    if (is_clutter(name)) continue;
    std::error_code unreachable;
    if (entry->is_directory(unreachable)) {
      contents.folders.push_back(std::move(name));
    } else {
      (unreachable && !is_named_as_file(name) ? contents.lost_folders : contents.files).push_back(std::move(name));
    }
  }
  if (error) throw base::InputError(fmt::format("{}: cannot be listed as a folder: {}", path, error.message()));
  std::sort(contents.folders.begin(), contents.folders.end());
  std::sort(contents.files.begin(), contents.files.end());
  std::sort(contents.lost_folders.begin(), contents.lost_folders.end());
  return contents;
}

void FoundImages::report_omissions(const base::Log& log) const {
  for (const std::string& path : lost_folders) log.warning(path + ": this link leads nowhere, so it is left out");
  if (other_files == 0) return;
  log.notice(
      fmt::format("files not named as images are left out: {} in all, such as {}", other_files, first_other_file));
}

FoundImages find_images(const std::string& folder) {
  FoundImages found;
  std::vector<fs::path> way;
  search_folder(folder, "", way, found);
  std::sort(found.paths.begin(), found.paths.end());
  return found;
}

}  // namespace convoy::data
