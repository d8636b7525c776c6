#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <mutex>
#include <set>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/base/version.hpp"
#include "core/data/images/decode.hpp"
#include "core/data/images/disk_cache.hpp"
#include "core/data/limits.hpp"
#include "core/data/sources/file_list.hpp"
#include "core/data/sources/image_set.hpp"
#include "core/data/sources/paths.hpp"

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

// 512 for 224, which leaves ImageNet's usual 500 x 375 as it is.
int longest_cached_side(base::ImageShape shape) { return std::max(shape.height, shape.width) * 16 / 7; }

Image no_longer_than(const Image& image, int side) {
  const int64_t longer = std::max(image.height, image.width);
  if (longer <= side) return image;
  const auto scaled = [&](int64_t length) {
    return static_cast<int>(std::max<int64_t>(1, (length * side + longer / 2) / longer));
  };
  const int height = scaled(image.height), width = scaled(image.width);
  return resized(image, height, width, {0, 0, height, width});
}

void make_cache_folder(const std::filesystem::path& folder, const FileList& files) {
  std::error_code error;
  for (const std::string& root : files.roots) {
    if (files.kind == RootKind::folder && !is_clutter(folder.filename().native()) &&
        std::filesystem::equivalent((folder / "..").lexically_normal(), root, error)) {
      throw base::InputError(
          fmt::format("data.cache: in {} it would be taken for a class; choose another folder", root));
    }
  }
  std::filesystem::create_directories(folder, error);
  if (error)
    throw base::InputError(
        fmt::format("data.cache: the folder {} cannot be made: {}", folder.string(), error.message()));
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
    if (fit_.cache.empty()) return;
    make_cache_folder(fit_.cache, files_);
    const int64_t side = longest_cached_side(fit_.shape);
    fitted_on_disk_.emplace(cache_path("fitted"), fit_.shape.count(), log_);
    originals_on_disk_.emplace(cache_path("originals"), side * side * fit_.shape.channels, log_);
  }

  void read_stored(int64_t index, std::span<std::byte> pixels) const override {
    const Image image = in_memory_.empty() ? fitted_image(index) : remembered_image(index);
    store_as_words(with_channels(image, fit_.shape.channels), pixels);
  }

  void read_crop(int64_t index, const BoxChooser& choose, std::span<std::byte> pixels) const override {
    store_as_words(with_channels(fitted(cropped_image(index, choose), fit_.shape, std::nullopt), fit_.shape.channels),
                   pixels);
  }

  std::optional<Box> original_box(int64_t index) const override {
    Box whole;
    decode(index, [&](int height, int width) {
      whole = {0, 0, height, width};
      return Box{0, 0, 1, 1};
    });
    return whole;
  }

  std::string sample_name(int64_t index) const override { return files_.describe(index); }
  uint64_t file_identity(int64_t index) const override { return files_.identity(index); }

 private:
  // Colour goes before resizing, as in torchvision. Gray is spread over three channels after it, for less work.
  DecodedImage decode(int64_t index, const BoxChooser& choose = nullptr) const {
    std::string remark;
    const auto note = [&](std::string_view text) { warn_once(index, remark = text); };
    const Image image = decode_image(files_.read(index), choose, {fit_.background, note});
    return {fit_.shape.channels == 1 ? with_channels(image, 1) : image, remark};
  }

  // `reduce` of the decoded image, whether or not the cache has it.
  Image through_cache(const DiskCache& cache, int64_t index, const std::function<Image(const Image&)>& reduce) const {
    const uint64_t stamp = files_.stamp(index);
    if (const std::optional<DecodedImage> found = cache.find(index, stamp)) {
      if (!found->remark.empty()) warn_once(index, found->remark);
      return found->image;
    }
    DecodedImage decoded = decode(index);
    decoded.image = reduce(decoded.image);
    cache.keep(index, stamp, decoded);
    return decoded.image;
  }

  Image fitted_image(int64_t index) const {
    const auto fit = [&](const Image& image) { return fitted(image, fit_.shape, fit_.resize); };
    return fitted_on_disk_ ? through_cache(*fitted_on_disk_, index, fit) : fit(decode(index).image);
  }

  Image cropped_image(int64_t index, const BoxChooser& choose) const {
    if (!originals_on_disk_) return decode(index, choose).image;
    const auto reduce = [&](const Image& image) { return no_longer_than(image, longest_cached_side(fit_.shape)); };
    const Image whole = through_cache(*originals_on_disk_, index, reduce);
    return whole.cropped(choose(whole.height, whole.width));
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

  // Named by the set's place and settings. Its files are left to the stamps, so that changing one leaves no stale file.
  std::filesystem::path cache_path(std::string_view contents) const {
    const auto [red, green, blue] = fit_.background.value_or(config::Rgb{-1});
    const std::string key =
        fmt::format("{} {} {} {} {} {} {} {}", base::version(), base::format_shape(fit_.shape), fit_.resize.value_or(0),
                    red, green, blue, files_.image_folder, base::join(files_.roots, "\n"));
    return std::filesystem::path(fit_.cache) / fmt::format("{:016x}.{}", base::hash_bytes(key), contents);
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
  std::optional<DiskCache> fitted_on_disk_, originals_on_disk_;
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
