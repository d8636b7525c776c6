#include "core/runtime/pocl_cache.hpp"

#include <elf.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <cstring>
#include <fstream>

#include "core/runtime/disk_cache.hpp"

namespace convoy::runtime {
namespace {

namespace fs = std::filesystem;

bool can_be_written_or_made(fs::path folder) {
  std::error_code ignored;
  folder = fs::absolute(folder, ignored);
  while (folder.has_relative_path() && !fs::exists(folder, ignored)) folder = folder.parent_path();
  return fs::is_directory(folder, ignored) && access(folder.c_str(), W_OK | X_OK) == 0;
}

// PoCL runs the code that it finds there, so no other user may have made the folder or be able to write it.
bool make_private_folder(const fs::path& folder) {
  mkdir(folder.c_str(), S_IRWXU);
  struct stat status {};
  return lstat(folder.c_str(), &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
         (status.st_mode & (S_IRWXG | S_IRWXO)) == 0;
}

template <typename T>
bool read_at(std::ifstream& file, uint64_t offset, T& value) {
  return !file.seekg(static_cast<std::streamoff>(offset)).read(reinterpret_cast<char*>(&value), sizeof value).fail();
}

// A shared library ends with its table of sections.
bool is_whole_library(std::ifstream& file, uint64_t size) {
  Elf64_Ehdr header{};
  if (!read_at(file, 0, header) || std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0) return false;
  return header.e_ident[EI_CLASS] != ELFCLASS64 ||
         header.e_shoff + uint64_t{header.e_shnum} * header.e_shentsize <= size;
}

// After its magic number, LLVM's bitcode is a row of blocks that state their lengths. The last is the string table.
bool is_whole_bitcode(std::ifstream& file, uint64_t size) {
  constexpr uint32_t string_table = 23;
  std::array<uint32_t, 2> kind_and_words{};
  for (uint64_t at = 4; read_at(file, at, kind_and_words) && kind_and_words[1] > 0;) {
    at += sizeof kind_and_words + uint64_t{4} * kind_and_words[1];
    if ((kind_and_words[0] >> 2 & 0xff) == string_table) return at <= size;
  }
  return false;
}

bool is_truncated(const fs::path& path) {
  const bool is_library = path.extension() == ".so";
  if (!is_library && path.filename() != "program.bc") return false;
  std::ifstream file(path, std::ios::binary | std::ios::ate);
  if (!file) return false;
  const auto size = static_cast<uint64_t>(file.tellg());
  return !(is_library ? is_whole_library(file, size) : is_whole_bitcode(file, size));
}

}  // namespace

fs::path pocl_cache_folder() {
  if (fs::path own = folder_named_by("POCL_CACHE_DIR"); !own.empty()) return own;
  const fs::path caches = user_cache_folder();
  return (caches.empty() ? "/tmp" : caches) / "pocl" / "kcache";
}

void give_pocl_a_writable_cache() {
  if (can_be_written_or_made(pocl_cache_folder())) return;
  std::error_code no_folder;
  const fs::path spare = fs::temp_directory_path(no_folder) / ("convoy-pocl-" + std::to_string(geteuid()));
  if (!no_folder && make_private_folder(spare)) setenv("POCL_CACHE_DIR", spare.c_str(), 1);
}

void remove_truncated_pocl_files(const fs::path& folder) {
  std::error_code error, ignored;
  for (fs::recursive_directory_iterator entry(folder, fs::directory_options::skip_permission_denied, error), end;
       !error && entry != end; entry.increment(error)) {
    // Finished files lie below two folders that spell a program's hash. Those above may be in the making.
    if (entry.depth() == 0 && entry->path().filename().native().size() != 2) entry.disable_recursion_pending();
    if (entry.depth() >= 2 && is_truncated(entry->path())) fs::remove(entry->path(), ignored);
  }
}

}  // namespace convoy::runtime
