#pragma once

#include <atomic>
#include <filesystem>
#include <mutex>
#include <optional>

#include "core/base/log.hpp"
#include "core/data/images/image.hpp"

namespace convoy::data {

struct DecodedImage {
  Image image;
  std::string remark;  // the decoder's; may be empty
};

// Decoded images in a sparse file, each in a slot of its own, so that any threads, ranks and jobs can fill it at once
// with no lock. A slot counts only if its stamp and checksum hold, so nothing that befalls the file gives wrong pixels.
class DiskCache {
 public:
  // The file is made when it is first used. `most_values` bounds an image's height x width x channels.
  DiskCache(std::filesystem::path path, int64_t most_values, base::Log log);
  DiskCache(const DiskCache&) = delete;
  DiskCache& operator=(const DiskCache&) = delete;
  ~DiskCache();

  // `stamp` stands for the image's file as it is now.
  std::optional<DecodedImage> find(int64_t index, uint64_t stamp) const;

  // If the file cannot be written, this warns once and then keeps nothing more.
  void keep(int64_t index, uint64_t stamp, const DecodedImage& decoded) const;

 private:
  int descriptor() const;
  void stop_filling(std::string_view reason) const;

  std::filesystem::path path_;
  int64_t slot_bytes_;
  base::Log log_;
  mutable std::once_flag opened_;
  mutable int descriptor_ = -1;
  mutable std::atomic<bool> filling_ = true;
};

}  // namespace convoy::data
