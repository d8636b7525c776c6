#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <mutex>
#include <set>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/data/images/decode.hpp"
#include "core/data/limits.hpp"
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
  FileImages(FileList files, const ImageFit& fit, Caching caching, base::Log log)
      : files_(std::move(files)), resize_(fit.resize), background_(fit.background), log_(std::move(log)) {
    files_.names.shrink_to_fit();
    files_.entries.shrink_to_fit();
    info_ = {
        .samples = std::ssize(files_.entries), .shape = fit.shape, .pixel_type = PixelType::u16, .has_originals = true};
    info_.fingerprint = hash_listing();
    const uint64_t decoded_bytes = info_.samples * (fit.shape.count() + sizeof(Image));
    if (caching == Caching::if_small && decoded_bytes <= max_cached_bytes) cache_.resize(info_.samples);
  }

  void read_stored(int64_t index, std::span<std::byte> pixels) const override {
    store_as_words(cache_.empty() ? decode(index, nullptr, resize_) : cached(index), pixels);
  }

  void read_crop(int64_t index, const BoxChooser& choose, std::span<std::byte> pixels) const override {
    store_as_words(decode(index, choose, std::nullopt), pixels);
  }

  std::string sample_name(int64_t index) const override { return files_.describe(index); }
  uint64_t file_identity(int64_t index) const override { return files_.identity(index); }

 private:
  Image decode(int64_t index, const BoxChooser& choose, std::optional<int> shorter_side) const {
    const auto remark = [&](std::string_view text) { warn_once(index, text); };
    Image image = decode_image(files_.read(index), choose, {background_, remark});
    // Colour goes before resizing, as in torchvision. Gray is spread over three channels after it, for less work.
    if (info_.shape.channels == 1) image = with_channels(image, 1);
    return with_channels(fitted(image, info_.shape, shorter_side), info_.shape.channels);
  }

  // What holds for one file mostly holds for many.
  void warn_once(int64_t index, std::string_view text) const {
    const std::lock_guard lock(remarks_mutex_);
    if (remarks_.emplace(text).second) log_.warning(fmt::format("{}: {}", sample_name(index), text));
  }

  Image cached(int64_t index) const {
    std::unique_lock lock(cache_mutex_);
    if (!cache_[index].pixels) {
      lock.unlock();
      Image image = compact_copy(decode(index, nullptr, resize_));
      lock.lock();
      cache_[index] = std::move(image);
    }
    return cache_[index];
  }

  // Names and not contents, so that mending a bad file does not stop a run from resuming.
  uint64_t hash_listing() const {
    uint64_t hash = base::hash_bytes(base::format_shape(info_.shape), resize_.value_or(0));
    for (size_t index = 0; index < files_.entries.size(); ++index) {
      const std::string_view name = files_.name(index);
      hash = base::hash_bytes(name.starts_with('/') ? name.substr(name.rfind('/')) : name, hash);
    }
    return hash;
  }

  FileList files_;
  std::optional<int> resize_;
  std::optional<config::Rgb> background_;
  base::Log log_;
  mutable std::mutex remarks_mutex_, cache_mutex_;
  mutable std::set<std::string> remarks_;
  mutable std::vector<Image> cache_;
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
