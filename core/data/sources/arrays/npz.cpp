// An .npz file is a zip archive with a member NAME.npy for each array.

#include <fmt/core.h>

#ifdef CONVOY_HAS_ZIP
#include <zip.h>
#endif

#include <algorithm>
#include <filesystem>
#include <optional>

#include "core/base/text.hpp"
#include "core/data/limits.hpp"
#include "core/data/sources/arrays/array.hpp"
#include "core/data/sources/paths.hpp"
#include "core/data/sources/text.hpp"

namespace convoy::data {
namespace {

// Where the colon of "FILE.npz:NAME" is. A file that really has such a name is taken as it is.
std::optional<size_t> find_npz_colon(const std::string& path) {
  constexpr std::string_view mark = ".npz:";
  const size_t found = base::lower_case(path).rfind(mark);
  if (std::error_code absent; found == std::string::npos || std::filesystem::exists(path, absent)) return std::nullopt;
  return found + mark.size() - 1;
}

#ifdef CONVOY_HAS_ZIP

class NpzArchive {
 public:
  explicit NpzArchive(const FileBytes& file) : file_(file) {
    zip_source_t* const source = zip_source_buffer_create(file.bytes.data(), file.bytes.size(), 0, nullptr);
    if (source == nullptr) throw std::bad_alloc();
    zip_.reset(zip_open_from_source(source, ZIP_RDONLY, nullptr));
    if (!zip_) {
      zip_source_free(source);
      file.reject("is not an npz file, or is truncated; write it with numpy.savez, or fetch it again");
    }
    for (zip_int64_t index = 0; index < zip_get_num_entries(zip_.get(), 0); ++index) {
      const char* const stored = zip_get_name(zip_.get(), index, 0);
      std::string_view name = stored != nullptr ? stored : "";
      if (name.ends_with(".npy")) name.remove_suffix(4);
      names_.emplace_back(name);
    }
  }

  FileBytes read(const std::string& name) const {
    const size_t index = index_of(name);
    FileBytes member{fmt::format("{}:{}", file_.name, names_[index])};
    zip_stat_t claimed{};
    const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> stream(zip_fopen_index(zip_.get(), index, 0), zip_fclose);
    if (!stream || zip_stat_index(zip_.get(), index, 0, &claimed) != 0) {
      member.reject(fmt::format("cannot be unpacked: {}", zip_strerror(zip_.get())));
    }
    if (claimed.size > file_.bytes.size() * max_deflate_ratio) {
      member.reject(
          fmt::format("is damaged: {} bytes cannot hold the {} that it claims", file_.bytes.size(), claimed.size));
    }
    // Asking for a byte too many reaches the end, where libzip compares the checksum.
    std::string bytes(claimed.size + 1, '\0');
    char beyond = 0;
    if (zip_fread(stream.get(), bytes.data(), bytes.size()) != static_cast<zip_int64_t>(claimed.size) ||
        zip_fread(stream.get(), &beyond, 1) != 0) {
      member.reject("is damaged; fetch it again");
    }
    bytes.pop_back();
    return owning_bytes(member.name, std::move(bytes));
  }

 private:
  size_t index_of(const std::string& name) const {
    if (name.empty() && names_.size() == 1) return 0;
    if (const auto found = std::ranges::find(names_, name); found != names_.end()) return found - names_.begin();
    if (names_.empty()) file_.reject("holds no arrays");
    constexpr size_t most_named = 30;
    std::vector<std::string> shown;
    for (size_t at = 0; at < std::min(names_.size(), most_named); ++at) shown.push_back(excerpt(names_[at]));
    const std::string cause = name.empty() ? "holds several arrays" : fmt::format("has no array '{}'", name);
    file_.reject(fmt::format("{}; write FILE.npz:NAME with one of {}", cause, base::join(shown, ", ")));
  }

  const FileBytes& file_;
  std::unique_ptr<zip_t, void (*)(zip_t*)> zip_{nullptr, zip_discard};
  std::vector<std::string> names_;
};

#endif

}  // namespace

Array parse_npz(const FileBytes& file, [[maybe_unused]] const std::string& name) {
#ifdef CONVOY_HAS_ZIP
  return parse_npy(NpzArchive(file).read(name));
#else
  file.reject_without("libzip");
#endif
}

Array open_numpy_array(const std::string& path) {
  if (const auto colon = find_npz_colon(path))
    return parse_npz(map_file(path.substr(0, *colon)), path.substr(*colon + 1));
  FileBytes file = map_and_watch_file(path);
  if (extension_of(path) == "npz" && file.bytes.starts_with("PK")) return parse_npz(file, "");
  return parse_npy(gunzipped(std::move(file)));
}

bool names_numpy_array(const std::string& path) {
  return extension_of(path) == "npy" || extension_of(path) == "npz" || path.ends_with(".npy.gz") ||
         find_npz_colon(path);
}

}  // namespace convoy::data
