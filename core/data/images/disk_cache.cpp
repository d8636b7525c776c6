// A slot is a SlotHeader, the pixels and the remark. Slots are copied with pread and pwrite, which go through the page
// cache as a mapping does, but give an error and not SIGBUS when the disk fills or the file is cut short.

#include "core/data/images/disk_cache.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/statvfs.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <system_error>

namespace convoy::data {
namespace {

struct SlotHeader {
  uint64_t stamp = 0;
  uint32_t height = 0, width = 0;
  uint8_t channels = 0, value_bytes = 0;
  uint16_t remark_bytes = 0;
  uint32_t checksum = 0;  // of the whole slot, with this at 0

  uint64_t row_bytes() const { return uint64_t{width} * channels * value_bytes; }
};

constexpr int64_t page_bytes = 4096, most_remark_bytes = 256;

uint32_t slot_checksum(SlotHeader header, const uint8_t* body, size_t bytes) {
  header.checksum = 0;
  return crc32_z(crc32_z(0, reinterpret_cast<const Bytef*>(&header), sizeof header), body, bytes);
}

// The run's checkpoints may need the same disk.
bool is_nearly_full(int descriptor) {
  constexpr uint64_t ample = uint64_t{2} << 30;
  struct statvfs disk {};
  if (fstatvfs(descriptor, &disk) != 0) return false;
  return disk.f_bavail * disk.f_frsize < std::min<uint64_t>(ample, disk.f_blocks * disk.f_frsize / 20);
}

}  // namespace

DiskCache::DiskCache(std::filesystem::path path, int64_t most_values, base::Log log)
    : path_(std::move(path)),
      slot_bytes_(base::round_up(int64_t{sizeof(SlotHeader)} + 2 * most_values + most_remark_bytes, page_bytes)),
      log_(std::move(log)) {}

DiskCache::~DiskCache() {
  if (descriptor_ >= 0) close(descriptor_);
}

std::optional<DecodedImage> DiskCache::find(int64_t index, uint64_t stamp) const {
  SlotHeader header;
  const int64_t start = index * slot_bytes_;
  if (pread(descriptor(), &header, sizeof header, start) != sizeof header || header.stamp != stamp) return std::nullopt;
  if (header.row_bytes() == 0 || header.height > slot_bytes_ / header.row_bytes()) return std::nullopt;
  const size_t pixel_bytes = header.height * header.row_bytes(), bytes = pixel_bytes + header.remark_bytes;
  const std::shared_ptr<uint8_t[]> body(new uint8_t[bytes]);
  if (pread(descriptor(), body.get(), bytes, start + int64_t{sizeof header}) != static_cast<ssize_t>(bytes) ||
      slot_checksum(header, body.get(), bytes) != header.checksum) {
    return std::nullopt;
  }
  return DecodedImage{{static_cast<int>(header.height), static_cast<int>(header.width), header.channels,
                       header.value_bytes, header.row_bytes(), body},
                      std::string(body.get() + pixel_bytes, body.get() + bytes)};
}

void DiskCache::keep(int64_t index, uint64_t stamp, const DecodedImage& decoded) const {
  if (descriptor() < 0 || !filling_) return;
  if (is_nearly_full(descriptor())) return stop_filling("its disk is nearly full");
  const Image& image = decoded.image;
  const std::string remark = decoded.remark.substr(0, most_remark_bytes);
  SlotHeader header{stamp,
                    static_cast<uint32_t>(image.height),
                    static_cast<uint32_t>(image.width),
                    static_cast<uint8_t>(image.channels),
                    static_cast<uint8_t>(image.value_bytes),
                    static_cast<uint16_t>(remark.size())};
  std::vector<uint8_t> slot(sizeof header);
  slot.reserve(sizeof header + image.height * header.row_bytes() + remark.size());
  for (int y = 0; y < image.height; ++y) slot.insert(slot.end(), image.row(y), image.row(y) + header.row_bytes());
  slot.insert(slot.end(), remark.begin(), remark.end());
  header.checksum = slot_checksum(header, &slot[sizeof header], slot.size() - sizeof header);
  std::memcpy(slot.data(), &header, sizeof header);
  const ssize_t written = pwrite(descriptor(), slot.data(), slot.size(), index * slot_bytes_);
  if (written != std::ssize(slot)) stop_filling(std::generic_category().message(written < 0 ? errno : ENOSPC));
}

int DiskCache::descriptor() const {
  std::call_once(opened_, [&] {
    descriptor_ = open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (descriptor_ >= 0) return;
    stop_filling(std::generic_category().message(errno));
    descriptor_ = open(path_.c_str(), O_RDONLY | O_CLOEXEC);  // another user may have filled it
  });
  return descriptor_;
}

void DiskCache::stop_filling(std::string_view reason) const {
  if (!filling_.exchange(false)) return;
  log_.warning(fmt::format("data.cache: {} cannot be written: {}; the images that it lacks are decoded in every epoch",
                           path_.string(), reason));
}

}  // namespace convoy::data
