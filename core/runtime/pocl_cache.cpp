#include "core/runtime/pocl_cache.hpp"

#include <elf.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <mutex>
#include <tuple>

#include "core/base/error.hpp"
#include "core/base/files.hpp"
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

bool is_damaged(const fs::path& path) {
  const bool is_library = path.extension() == ".so";
  if (!is_library && path.filename() != "program.bc") return false;
  // PoCL moves a file into its folder once it is whole, so a later change to it is not PoCL's.
  std::error_code gone;
  const auto changed = fs::last_write_time(path, gone);
  if (const auto moved = fs::last_write_time(path.parent_path(), gone); !gone && changed > moved) return true;
  std::ifstream file(path, std::ios::binary | std::ios::ate);
  if (!file) return false;
  const auto size = static_cast<uint64_t>(file.tellg());
  return !(is_library ? is_whole_library(file, size) : is_whole_bitcode(file, size));
}

void remove_damaged_pocl_files(const fs::path& folder) {
  std::error_code error, ignored;
  for (fs::recursive_directory_iterator entry(folder, fs::directory_options::skip_permission_denied, error), end;
       !error && entry != end; entry.increment(error)) {
    // Finished files lie below two folders that spell a program's hash. Those above may be in the making.
    if (entry.depth() == 0 && entry->path().filename().native().size() != 2) entry.disable_recursion_pending();
    if (entry.depth() >= 2 && is_damaged(entry->path())) fs::remove(entry->path(), ignored);
  }
}

// Set once PoCL builds a program, and never freed, since a crash may come during exit.
std::atomic<const char*> crash_advice = nullptr;

void advise_and_crash(int number) {
  if (const char* advice = crash_advice.exchange(nullptr))
    std::ignore = write(STDERR_FILENO, advice, std::strlen(advice));
  std::signal(number, SIG_DFL);
  std::raise(number);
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

void name_pocl_cache_on_crash() {
  for (const int number : {SIGSEGV, SIGBUS, SIGILL, SIGTRAP, SIGABRT}) std::signal(number, advise_and_crash);
}

void prepare_pocl_cache() {
  static std::once_flag once;
  std::call_once(once, [] {
    remove_damaged_pocl_files(pocl_cache_folder());
    crash_advice = strdup(
        fmt::format("error: convoy crashed. PoCL does that when its kernel cache, {}, is damaged or its disk is full; "
                    "remove that folder, and the kernels are built again\n",
                    pocl_cache_folder().string())
            .c_str());
  });
}

void require_room_in_pocl_cache() {
  constexpr size_t room_for_a_program = 4 << 20;
  const fs::path probe = pocl_cache_folder() / "convoy-probe";
  try {
    base::write_atomically(probe, std::string(room_for_a_program, ' '));
  } catch (const base::RunError& error) {
    const std::string_view message = error.what();
    throw base::RunError(
        fmt::format("{}: PoCL's kernel cache{}; make room there, or name another folder in POCL_CACHE_DIR",
                    pocl_cache_folder().string(), message.substr(probe.native().size() + 1)));
  }
  std::error_code ignored;
  fs::remove(probe, ignored);
}

}  // namespace convoy::runtime
