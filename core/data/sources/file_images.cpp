#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <mutex>
#include <set>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/data/images/decode.hpp"
#include "core/data/images/staging.hpp"
#include "core/data/limits.hpp"
#include "core/data/sources/cached_images.hpp"
#include "core/data/sources/file_list.hpp"
#include "core/data/sources/image_set.hpp"

namespace convoy::data {
namespace {

// Any file may turn out to have 16 bits, so all are handed on at that depth. x / 255 is exactly 257 x / 65535.
void store_as_words(const Image& image, std::span<std::byte> pixels) {
  const size_t count = static_cast<size_t>(image.width) * image.channels;
  auto* out = reinterpret_cast<uint16_t*>(pixels.data());
  for (int y = 0; y < image.height; ++y, out += count) {
    if (image.value_bytes == 2) {
      std::copy_n(image.row<uint16_t>(y), count, out);
    } else {
      std::transform(image.row(y), image.row(y) + count, out, [](uint8_t value) { return value * 257; });
    }
  }
}

// A crop would keep all of its original alive.
Image compact_copy(const Image& image) {
  Image copy = Image::allocate(image.height, image.width, image.channels, image.value_bytes);
  for (int y = 0; y < image.height; ++y) std::memcpy(copy.row(y), image.row(y), copy.stride);
  return copy;
}

class FileImages final : public ImageSet {
 public:
  FileImages(FileList files, ImageFit fit, Caching caching, base::Log log)
      : files_(std::move(files)), fit_(std::move(fit)), log_(std::move(log)) {
    files_.names.shrink_to_fit();
    files_.entries.shrink_to_fit();
    info_ = {.samples = std::ssize(files_.entries),
             .shape = fit_.shape,
             .pixel_type = PixelType::u16,
             .has_originals = true};
    info_.fingerprint = hash_listing();
    const uint64_t decoded_bytes = info_.samples * (fit_.shape.count() + sizeof(Image));
    if (caching == Caching::if_small && decoded_bytes <= max_cached_bytes) in_memory_.resize(info_.samples);
    info_.stages_whole_images = in_memory_.empty();
    for (const FileList::Entry& entry : files_.entries) info_.packed_bytes += entry.size;
    if (fit_.cache.empty()) return;
    on_disk_.emplace(
        files_, fit_, log_,
        [this](int64_t index, const FileBytes& file, std::string& remark) {
          return decode(index, file, nullptr, &remark);
        },
        std::bind_front(&FileImages::warn_once, this));
  }

  void read_stored(int64_t index, std::span<std::byte> pixels) const override {
    store(in_memory_.empty() ? fitted_image(index) : remembered_image(index), pixels);
  }

  void read_crop(int64_t index, const BoxChooser& choose, std::span<std::byte> pixels) const override {
    const Image part = on_disk_ ? on_disk_->read(index, choose) : decode(index, files_.read(index), choose);
    store(fitted(part, fit_.shape, std::nullopt), pixels);
  }

  void read_or_stage(int64_t index, const BoxChooser& choose, StagingRow& staging,
                     std::span<std::byte> pixels) const override {
    if (!choose && !in_memory_.empty()) return read_stored(index, pixels);
    const std::optional<int> shorter_side = choose || on_disk_ ? std::nullopt : fit_.resize;
    const std::optional<Image> left =
        on_disk_ ? on_disk_->stage(index, choose, staging) : stage_file(index, choose, shorter_side, staging);
    if (left) store(fitted(*left, fit_.shape, shorter_side), pixels);
  }

  void read_ahead(int64_t first, int64_t count) const override {
    if (!on_disk_ || !on_disk_->holds(first)) files_.read_ahead(first, count);
  }

  std::optional<Box> original_box(int64_t index) const override {
    Box whole;
    decode(index, files_.read(index), [&](int height, int width) {
      whole = {0, 0, height, width};
      return Box{0, 0, 1, 1};
    });
    return whole;
  }

  std::string sample_name(int64_t index) const override { return files_.describe(index); }
  uint64_t file_identity(int64_t index) const override { return files_.identity(index); }

 private:
  void store(const Image& image, std::span<std::byte> pixels) const {
    store_as_words(with_channels(image, fit_.shape.channels), pixels);
  }

  // Colour goes before resizing, as in torchvision. Gray is spread over three channels after it, for less work.
  Image decode(int64_t index, const FileBytes& file, const BoxChooser& choose, std::string* remark = nullptr) const {
    const auto note = [&](std::string_view text) {
      warn_once(index, text);
      if (remark != nullptr) *remark = text;
    };
    const Image image = decode_image(file, choose, {fit_.background, note});
    return fit_.shape.channels == 1 ? with_channels(image, 1) : image;
  }

  // Returns the chosen part if the host is left to fit it.
  std::optional<Image> stage_file(int64_t index, const BoxChooser& choose, std::optional<int> shorter_side,
                                  StagingRow& staging) const {
    const FileBytes file = files_.read(index);
    const std::optional<JpegScan> scan = read_jpeg_scan(file);
    if (scan && staging.add(*scan, chosen_part(scan->header, choose), shorter_side)) return std::nullopt;
    const Image part = decode(index, file, choose);
    return staging.add(ImageRows::of(part), chosen_part(part, nullptr), shorter_side) ? std::nullopt
                                                                                      : std::optional(part);
  }

  Image fitted_image(int64_t index) const {
    if (on_disk_) return on_disk_->read(index, nullptr);
    return fitted(decode(index, files_.read(index), nullptr), fit_.shape, fit_.resize);
  }

  Image remembered_image(int64_t index) const {
    std::unique_lock lock(memory_mutex_);
    if (!in_memory_[index].pixels) {
      lock.unlock();
      Image image = compact_copy(fitted_image(index));
      lock.lock();
      in_memory_[index] = std::move(image);
    }
    return in_memory_[index];
  }

  // What holds for one file mostly holds for many.
  void warn_once(int64_t index, std::string_view text) const {
    const std::lock_guard lock(remarks_mutex_);
    if (remarks_.emplace(text).second) log_.warning(fmt::format("{}: {}", sample_name(index), text));
  }

  // Names and not contents, so that mending a bad file does not stop a run from resuming.
  uint64_t hash_listing() const {
    uint64_t hash = base::hash_bytes(base::format_shape(info_.shape), fit_.resize.value_or(0));
    for (size_t index = 0; index < files_.entries.size(); ++index) {
      const std::string_view name = files_.name(index);
      hash = base::hash_bytes(name.starts_with('/') ? name.substr(name.rfind('/')) : name, hash);
    }
    return hash;
  }

  FileList files_;
  ImageFit fit_;
  base::Log log_;
  std::optional<CachedImages> on_disk_;
  mutable std::mutex remarks_mutex_, memory_mutex_;
  mutable std::set<std::string> remarks_;
  mutable std::vector<Image> in_memory_;
};

}  // namespace

std::shared_ptr<const Dataset> images_from_files(FileList files, const ImageFit& fit, Caching caching,
                                                 const base::Log& log) {
  if (fit.shape.channels != 1 && fit.shape.channels != 3) {
    throw base::InputError(
        fmt::format("data.shape: image files give 1 or 3 channels, not the {} of {}; the order is [C, H, W]",
                    fit.shape.channels, base::format_shape(fit.shape)));
  }
  if (fit.resize && *fit.resize < std::min(fit.shape.height, fit.shape.width)) {
    throw base::InputError(
        fmt::format("data.resize: a shorter side of {} cannot fill the shape {}; raise it, or leave it out",
                    *fit.resize, base::format_shape(fit.shape)));
  }
  return std::make_shared<FileImages>(std::move(files), fit, caching, log);
}

}  // namespace convoy::data
