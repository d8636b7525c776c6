#include "core/data/file_bytes.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "core/base/error.hpp"

namespace convoy::data {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view gzip_magic = "\x1f\x8b\x08";

class RegularFile {
 public:
  // O_NONBLOCK: opening a pipe would otherwise wait for a writer.
  explicit RegularFile(const std::string& path)
      : path_(path), descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
    if (descriptor_ < 0) fail();
    if (fstat(descriptor_, &status_) == 0 && S_ISREG(status_.st_mode)) return;
    close(descriptor_);
    throw base::InputError(path + (S_ISDIR(status_.st_mode) ? ": is a folder, not a file" : ": is not a regular file"));
  }
  RegularFile(const RegularFile&) = delete;
  RegularFile& operator=(const RegularFile&) = delete;
  ~RegularFile() { close(descriptor_); }

  uint64_t size() const { return status_.st_size; }

  FileBytes map() const {
    const size_t bytes = size();
    if (bytes == 0) throw base::InputError(path_ + ": is empty");
    void* const start = mmap(nullptr, bytes, PROT_READ, MAP_PRIVATE, descriptor_, 0);
    if (start == MAP_FAILED) fail();
    return {path_, {static_cast<const char*>(start), bytes}, {start, [bytes](void* at) { munmap(at, bytes); }}};
  }

  std::string read(uint64_t offset, uint64_t limit) const {
    std::string bytes(std::min(limit, size() - std::min(offset, size())), '\0');
    size_t filled = 0;
    while (filled < bytes.size()) {
      const ssize_t count =
          pread(descriptor_, bytes.data() + filled, bytes.size() - filled, static_cast<off_t>(offset + filled));
      if (count < 0 && errno != EINTR) fail();
      if (count == 0) bytes.resize(filled);
      if (count > 0) filled += count;
    }
    return bytes;
  }

  bool has_changed() const {
    struct stat now {};
    return fstat(descriptor_, &now) != 0 || now.st_size != status_.st_size ||
           now.st_mtim.tv_sec != status_.st_mtim.tv_sec || now.st_mtim.tv_nsec != status_.st_mtim.tv_nsec;
  }

 private:
  [[noreturn]] void fail() const {
    throw base::InputError(fmt::format("{}: cannot be read: {}", path_, std::generic_category().message(errno)));
  }

  std::string path_;
  int descriptor_;
  struct stat status_ {};
};

struct Inflater : z_stream {
  Inflater() : z_stream{} {
    constexpr int gzip_window = MAX_WBITS + 16;
    if (inflateInit2(this, gzip_window) != Z_OK) throw std::bad_alloc();
  }
  Inflater(const Inflater&) = delete;
  Inflater& operator=(const Inflater&) = delete;
  ~Inflater() { inflateEnd(this); }
};

}  // namespace

void FileBytes::reject(std::string_view cause) const { throw base::InputError(fmt::format("{}: {}", name, cause)); }

void FileBytes::reject_without(std::string_view library) const {
  reject(
      fmt::format("needs {0}, which this build of Convoy lacks; install {0}-dev and build again with "
                  "CONVOY_WITH_READERS",
                  library));
}

FileBytes owning_bytes(std::string name, std::string bytes) {
  const auto owner = std::make_shared<const std::string>(std::move(bytes));
  return {std::move(name), *owner, owner};
}

FileBytes map_file(const std::string& path) { return RegularFile(path).map(); }

FileBytes map_and_watch_file(const std::string& path) {
  const auto opened = std::make_shared<const RegularFile>(path);
  FileBytes file = opened->map();
  file.checked_copy = [opened, path, start = file.bytes.data()](std::string_view part) {
    std::string bytes = opened->read(part.data() - start, part.size());
    if (bytes.size() == part.size() && !opened->has_changed()) return bytes;
    // Not an InputError, which data.on_bad_sample: skip would pass over.
    throw base::RunError(
        path + ": was changed or cut short while it was in use; restore it to resume, and give new data a new name");
  };
  return file;
}

FileBytes gunzipped(FileBytes file) {
  if (!file.bytes.starts_with(gzip_magic)) return file;
  std::string_view input = file.bytes;
  std::string output;
  // The trailer's length saves copying as the output grows. In a truncated file it is noise, so it is only a hint.
  const uint64_t claimed = read_unsigned(input.substr(input.size() - std::min<size_t>(4, input.size())), false);
  constexpr size_t block = 1 << 16;
  constexpr uint64_t usual_ratio = 16;
  output.reserve(std::min(claimed, input.size() * usual_ratio) + block);
  Inflater stream;
  for (;;) {
    const size_t offered = std::min(input.size(), block), filled = output.size();
    output.resize(filled + block);
    stream.next_in = reinterpret_cast<const Bytef*>(input.data());
    stream.avail_in = static_cast<uInt>(offered);
    stream.next_out = reinterpret_cast<Bytef*>(output.data() + filled);
    stream.avail_out = block;
    const int status = inflate(&stream, Z_NO_FLUSH);
    input.remove_prefix(offered - stream.avail_in);
    output.resize(output.size() - stream.avail_out);
    if (status == Z_STREAM_END) {
      if (!input.starts_with(gzip_magic)) return owning_bytes(file.name, std::move(output));
      inflateReset(&stream);
    } else if (status != Z_OK) {
      file.reject(status == Z_BUF_ERROR ? "the gzip file is truncated; fetch it again"
                                        : "the gzip file is damaged; fetch it again");
    }
  }
}

std::string read_part(const std::string& path, uint64_t offset, uint64_t limit) {
  return RegularFile(path).read(offset, limit);
}

void advise_reading(const std::string& path, uint64_t offset, uint64_t bytes) {
  // Linux cuts a piece of advice short at the file system's read-ahead, which may be as small as this.
  constexpr uint64_t piece = 128 << 10;
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) return;
  for (uint64_t done = 0; done < bytes; done += piece) {
    posix_fadvise(descriptor, static_cast<off_t>(offset + done), static_cast<off_t>(std::min(piece, bytes - done)),
                  POSIX_FADV_WILLNEED);
  }
  close(descriptor);
}

std::string describe_container(std::string_view bytes) {
  constexpr std::pair<std::string_view, std::string_view> kinds[] = {
      {gzip_magic, "a gzip file; unpack it first"},
      {"PK\x03\x04", "a zip archive, as .npz and .xlsx files are; unpack or export it first"},
      {"\xfd"
       "7zXZ\0"sv,
       "an xz file; unpack it first"},
      {"BZh91AY", "a bzip2 file; unpack it first"},
      {"\x28\xb5\x2f\xfd", "a zstd file; unpack it first"},
      {"\x93NUMPY", "an npy array; set data.format to npy"},
      {"\x89HDF", "an HDF5 file; save its arrays with numpy.save"},
      {"version https://git-lfs", "a Git LFS pointer; run `git lfs pull`"},
      {"<!DOCTYPE", "a web page, as a failed download leaves; fetch it again"},
      {"<html", "a web page, as a failed download leaves; fetch it again"}};
  for (const auto& [magic, description] : kinds) {
    if (bytes.starts_with(magic)) return std::string(description);
  }
  constexpr size_t tar_magic_offset = 257;
  if (bytes.size() > tar_magic_offset && bytes.substr(tar_magic_offset).starts_with("ustar")) {
    return "a tar archive; unpack it first";
  }
  return {};
}

}  // namespace convoy::data
