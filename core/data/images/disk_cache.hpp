#pragma once

#include <atomic>
#include <filesystem>
#include <mutex>
#include <optional>

#include "core/base/log.hpp"
#include "core/data/images/row_layout.hpp"

namespace convoy::data {

struct DecodedImage {
  ImageRows rows;      // all of them
  std::string remark;  // the decoder's; may be empty
};

// Decoded images in a sparse file, each in a slot of its own, so that any threads, ranks and jobs can fill it at once
// with no lock. A slot counts only if its stamp and checksums hold, so nothing that befalls the file gives wrong
// pixels.
class DiskCache {
 public:
  // What a slot's header says.
  struct Entry {
    int64_t index = 0;
    uint64_t key = 0;  // of its rows' checksums
    RowLayout layout;
    std::string remark;

    size_t stride() const;  // a row is followed by its checksum
  };

  // The file is made when it is first used.
  DiskCache(std::filesystem::path path, base::ImageShape largest, base::Log log);
  DiskCache(const DiskCache&) = delete;
  DiskCache& operator=(const DiskCache&) = delete;
  ~DiskCache();

  // `stamp` stands for the image's file as it is now.
  std::optional<Entry> find(int64_t index, uint64_t stamp) const;

  // These read only the rows that are asked for, and fail if any of them is damaged. `to` takes stride() for each.
  bool read_rows(const Entry& entry, RowLayout::Range range, std::span<std::byte> to) const;
  std::optional<Image> read(const Entry& entry, const Box& part) const;

  // If the file cannot be written, this warns once and then keeps nothing more.
  void keep(int64_t index, uint64_t stamp, const DecodedImage& decoded) const;

 private:
  int descriptor() const;
  void stop_filling(std::string_view reason) const;

  std::filesystem::path path_;
  base::ImageShape largest_;
  int64_t slot_bytes_;
  base::Log log_;
  mutable std::once_flag opened_;
  mutable int descriptor_ = -1;
  mutable std::atomic<bool> filling_ = true;
};

}  // namespace convoy::data
