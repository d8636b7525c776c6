#include "core/data/sources/file_list.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <array>
#include <cstring>
#include <filesystem>
#include <numeric>

#include "core/base/error.hpp"
#include "core/base/random.hpp"
#include "core/base/text.hpp"
#include "core/data/limits.hpp"

namespace convoy::data {
namespace {

// The ranks of a job run one program, so plain values travel as they lie in memory.
struct Packer {
  std::string bytes;

  void value(const auto& plain) { bytes.append(reinterpret_cast<const char*>(&plain), sizeof plain); }
  void size(const auto& list) { value(list.size()); }
  void values(const auto& list) {
    size(list);
    bytes.append(reinterpret_cast<const char*>(list.data()), list.size() * sizeof list[0]);
  }
};

struct Unpacker {
  std::string_view bytes;

  void take(void* out, size_t count) {
    if (count > 0) std::memcpy(out, bytes.data(), count);
    bytes.remove_prefix(count);
  }
  void value(auto& plain) { take(&plain, sizeof plain); }
  void size(auto& list) {
    size_t count = 0;
    value(count);
    list.resize(count);
  }
  void values(auto& list) {
    size(list);
    take(list.data(), list.size() * sizeof list[0]);
  }
};

void transfer(auto& archive, Listing& listing) {
  archive.size(listing.files.roots);
  archive.values(listing.files.names);
  archive.values(listing.files.entries);
  archive.values(listing.labels.values);
  archive.values(listing.labels.targets);
  archive.value(listing.labels.classes);
  archive.value(listing.labels.target);
  archive.value(listing.labels.names_optional);
  archive.size(listing.labels.names);
  for (std::string& name : listing.labels.names) archive.values(name);
}

std::string file_path(const FileList& list, size_t index) {
  const std::filesystem::path root = list.roots[list.entries[index].root];
  if (list.kind != RootKind::csv) return root / list.name(index);
  return (list.image_folder.empty() ? root.parent_path() : std::filesystem::path(list.image_folder)) / list.name(index);
}

}  // namespace

void FileList::add(size_t root, std::string_view name, uint64_t offset, uint64_t size) {
  names += name;
  const auto kept_size = static_cast<uint32_t>(std::min(size, max_image_file_bytes + 1));
  entries.push_back({names.size(), offset, kept_size, static_cast<uint32_t>(root)});
}

std::string_view FileList::name(size_t index) const {
  const uint64_t begin = index == 0 ? 0 : entries[index - 1].name_end;
  return std::string_view(names).substr(begin, entries[index].name_end - begin);
}

std::string FileList::describe(size_t index) const {
  const Entry& entry = entries[index];
  if (kind == RootKind::tar) return fmt::format("{}:{}", roots[entry.root], name(index));
  if (kind == RootKind::csv) return fmt::format("{}:{}: {}", roots[entry.root], entry.offset, file_path(*this, index));
  return file_path(*this, index);
}

FileBytes FileList::read(size_t index) const {
  const Entry& entry = entries[index];
  if (kind == RootKind::tar)
    return owning_bytes(describe(index), read_part(roots[entry.root], entry.offset, entry.size));
  try {
    return owning_bytes(describe(index), read_part(file_path(*this, index), 0, max_image_file_bytes + 1));
  } catch (const base::InputError& error) {
    if (kind == RootKind::folder) throw;
    throw base::InputError(fmt::format("{}:{}: {}", roots[entry.root], entry.offset, error.what()));
  }
}

void FileList::read_ahead(size_t first, size_t count) const {
  // Between two samples lie their labels and headers. A longer gap holds something else, or a hard link leads back.
  constexpr uint64_t longest_gap = 64 << 10;
  for (size_t index = first; kind == RootKind::tar && index < first + count;) {
    const Entry& start = entries[index];
    uint64_t end = start.offset;
    for (; index < first + count && entries[index].root == start.root && entries[index].offset - end <= longest_gap;
         ++index) {
      end = entries[index].offset + entries[index].size;
    }
    advise_reading(roots[start.root], start.offset, end - start.offset);
  }
}

uint64_t FileList::identity(size_t index) const {
  const Entry& entry = entries[index];
  if (kind == RootKind::tar) return base::extend_key(base::extend_key(1, entry.root), entry.offset);
  struct stat status {};
  if (stat(file_path(*this, index).c_str(), &status) != 0) return 0;
  return base::extend_key(base::extend_key(1, status.st_dev), status.st_ino);
}

uint64_t FileList::stamp(size_t index) const {
  const Entry& entry = entries[index];
  const bool packed = kind == RootKind::tar;
  struct stat status {};
  stat((packed ? roots[entry.root] : file_path(*this, index)).c_str(), &status);  // reading it will say what is wrong
  // Copying can keep a file's size and modification time, but not its change time.
  const std::array<int64_t, 6> facts{static_cast<int64_t>(status.st_ino),
                                     status.st_size,
                                     status.st_mtim.tv_sec,
                                     status.st_mtim.tv_nsec,
                                     status.st_ctim.tv_sec,
                                     status.st_ctim.tv_nsec};
  return std::accumulate(facts.begin(), facts.end(), base::hash_bytes(name(index), packed ? entry.offset : 0),
                         base::extend_key);
}

Listing list_once_per_job(const OpenOptions& options, RootKind kind, const std::vector<std::string>& roots,
                          const std::function<Listing()>& make) {
  const std::string bytes = options.once_per_job([&] {
    Listing made = make();
    Packer packer;
    transfer(packer, made);
    return std::move(packer.bytes);
  });
  Listing listing{{kind}};
  Unpacker unpacker{bytes};
  transfer(unpacker, listing);
  if (listing.files.roots.size() != roots.size()) {
    throw base::InputError(fmt::format("{}: this rank finds {} paths and the first finds {}; all need the same data",
                                       roots[0], roots.size(), listing.files.roots.size()));
  }
  listing.files.roots = roots;
  return listing;
}

}  // namespace convoy::data
