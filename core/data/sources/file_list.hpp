#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/data/file_bytes.hpp"
#include "core/data/sources/labels/labels.hpp"

namespace convoy::data {

// What a list's names are relative to.
enum class RootKind { folder, tar, csv };

// Where each image lies. It is all that grows with a set's size, so it is packed.
struct FileList {
  struct Entry {
    uint64_t name_end = 0;
    uint64_t offset = 0;  // in a tar; for a CSV, the line
    uint32_t size = 0;    // in a tar
    uint32_t root = 0;
  };

  RootKind kind = RootKind::folder;
  std::vector<std::string> roots;
  std::string names;
  std::vector<Entry> entries;
  std::string image_folder;  // for a CSV; empty: each table's own

  void add(size_t root, std::string_view name, uint64_t offset = 0, uint64_t size = 0);
  std::string_view name(size_t index) const;
  std::string describe(size_t index) const;
  FileBytes read(size_t index) const;
  void read_ahead(size_t first, size_t count) const;  // of shards; see Dataset::read_ahead
  uint64_t identity(size_t index) const;              // see Dataset::file_identity
  uint64_t stamp(size_t index) const;                 // changes whenever the image's bytes may have
};

struct Listing {
  FileList files;
  Labels labels;
};

// Has one rank make the listing, and gives it to all. `roots` are this rank's own, as hosts may mount them anywhere.
Listing list_once_per_job(const OpenOptions& options, RootKind kind, const std::vector<std::string>& roots,
                          const std::function<Listing()>& make);

struct ImageFit {
  base::ImageShape shape;
  std::optional<int> resize;
  std::optional<config::Rgb> background;
  std::string cache;  // data.cache
};

enum class Caching { if_small, never };

// Decodes on demand. Throws base::InputError for a fit that images cannot be given.
std::shared_ptr<const Dataset> images_from_files(FileList files, const ImageFit& fit, Caching caching,
                                                 const base::Log& log);

}  // namespace convoy::data
