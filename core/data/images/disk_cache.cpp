// A slot is a SlotHeader and the rows, each padded to whole words and followed by its checksum. Slots are copied with
// pread and pwrite, which go through the page cache as a mapping does, but give an error and not SIGBUS when the disk
// fills or the file is cut short.

#include "core/data/images/disk_cache.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <system_error>

#include "core/base/random.hpp"
#include "core/data/images/checksum.hpp"

namespace convoy::data {
namespace {

struct SlotHeader {
  uint64_t stamp = 0;
  RowLayout layout;
  uint32_t remark_bytes = 0;
  std::array<char, 256> remark{};
  uint64_t checksum = 0;  // of all before it
};

constexpr int64_t page_bytes = 4096, word_bytes = sizeof(uint64_t);

uint64_t header_checksum(const SlotHeader& header) {
  return checksum(std::as_bytes(std::span(&header, 1)).first(offsetof(SlotHeader, checksum)), 0);
}

DiskCache::Entry entry_of(int64_t index, const SlotHeader& header) {
  return {index, header.checksum, header.layout,
          std::string(header.remark.data(), std::min<size_t>(header.remark_bytes, header.remark.size()))};
}

int64_t stride_of(int64_t row_bytes) { return base::round_up(row_bytes, word_bytes) + word_bytes; }

// A row that is left from another image, or that lies in another place, has another key.
uint64_t row_checksum(const DiskCache::Entry& entry, int y, std::span<const std::byte> row) {
  return checksum(row.first(row.size() - word_bytes), base::extend_key(entry.key, y));
}

// The run's checkpoints may need the same disk.
bool is_nearly_full(int descriptor) {
  constexpr uint64_t ample = uint64_t{2} << 30;
  struct statvfs disk {};
  if (fstatvfs(descriptor, &disk) != 0) return false;
  return disk.f_bavail * disk.f_frsize < std::min<uint64_t>(ample, disk.f_blocks * disk.f_frsize / 20);
}

}  // namespace

size_t DiskCache::Entry::stride() const { return stride_of(static_cast<int64_t>(layout.row_bytes())); }

DiskCache::DiskCache(std::filesystem::path path, base::ImageShape largest, base::Log log)
    : path_(std::move(path)),
      largest_(largest),
      slot_bytes_(base::round_up(
          int64_t{sizeof(SlotHeader)} + largest.height * stride_of(int64_t{2} * largest.width * largest.channels),
          page_bytes)),
      log_(std::move(log)) {}

DiskCache::~DiskCache() {
  if (descriptor_ >= 0) close(descriptor_);
}

std::optional<DiskCache::Entry> DiskCache::find(int64_t index, uint64_t stamp) const {
  SlotHeader header;
  if (pread(descriptor(), &header, sizeof header, index * slot_bytes_) != sizeof header) return std::nullopt;
  if (header.stamp != stamp || header.checksum != header_checksum(header)) return std::nullopt;
  const auto is_up_to = [](int value, int most) { return value >= 1 && value <= most; };
  const auto [height, width, channels, value_bytes, luma_down] = header.layout;
  const bool fits = is_up_to(height, largest_.height) && is_up_to(width, largest_.width) && is_up_to(value_bytes, 2) &&
                    (channels == largest_.channels || channels == 1) &&
                    (luma_down == 0 || (is_up_to(luma_down, 2) && channels == 3));
  return fits ? std::optional(entry_of(index, header)) : std::nullopt;
}

bool DiskCache::read_rows(const Entry& entry, RowLayout::Range range, std::span<std::byte> to) const {
  const auto [first, count] = range;
  const size_t stride = entry.stride();
  const auto start = static_cast<int64_t>(entry.index * slot_bytes_ + sizeof(SlotHeader) + first * stride);
  if (pread(descriptor(), to.data(), to.size(), start) != std::ssize(to)) return false;
  for (int y = 0; y < count; ++y) {
    const std::span<const std::byte> row = to.subspan(y * stride, stride);
    const uint64_t expected = row_checksum(entry, first + y, row);
    if (std::memcmp(row.last(word_bytes).data(), &expected, word_bytes) != 0) return false;
  }
  return true;
}

std::optional<Image> DiskCache::read(const Entry& entry, const Box& part) const {
  const RowLayout::Range range = entry.layout.rows_under(part);
  const size_t bytes = range.count * entry.stride();
  const ImageRows rows{entry.layout, range.first, entry.stride(), std::shared_ptr<uint8_t[]>(new uint8_t[bytes])};
  if (!read_rows(entry, range, std::as_writable_bytes(std::span(rows.bytes.get(), bytes)))) return std::nullopt;
  return rows.pixels(part);
}

void DiskCache::keep(int64_t index, uint64_t stamp, const DecodedImage& decoded) const {
  if (descriptor() < 0 || !filling_) return;
  if (is_nearly_full(descriptor())) return stop_filling("its disk is nearly full");
  const RowLayout& layout = decoded.rows.layout;
  SlotHeader header{stamp, layout};
  header.remark_bytes = decoded.remark.copy(header.remark.data(), header.remark.size());
  header.checksum = header_checksum(header);
  const Entry entry = entry_of(index, header);
  std::vector<std::byte> slot(sizeof header + layout.rows() * entry.stride());
  std::memcpy(slot.data(), &header, sizeof header);
  for (int y = 0; y < layout.rows(); ++y) {
    const std::span<std::byte> row = std::span(slot).subspan(sizeof header + y * entry.stride(), entry.stride());
    std::memcpy(row.data(), decoded.rows.row(y), layout.row_bytes());
    const uint64_t sum = row_checksum(entry, y, row);
    std::memcpy(row.last(word_bytes).data(), &sum, word_bytes);
  }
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
