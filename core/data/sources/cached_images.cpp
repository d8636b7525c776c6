#include "core/data/sources/cached_images.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/base/version.hpp"
#include "core/data/images/decode.hpp"
#include "core/data/sources/paths.hpp"

namespace convoy::data {
namespace {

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

// Named by the set's place and settings. Its files are left to the stamps, so that changing one leaves no stale file.
std::filesystem::path cache_path(const FileList& files, const ImageFit& fit, std::string_view contents) {
  const auto [red, green, blue] = fit.background.value_or(config::Rgb{-1});
  const std::string key =
      fmt::format("{} {} {} {} {} {} {} {}", base::version(), base::format_shape(fit.shape), fit.resize.value_or(0),
                  red, green, blue, files.image_folder, base::join(files.roots, "\n"));
  return std::filesystem::path(fit.cache) / fmt::format("{:016x}.{}", base::hash_bytes(key), contents);
}

}  // namespace

CachedImages::CachedImages(const FileList& files, const ImageFit& fit, const base::Log& log, Decoder decode,
                           Warner warn)
    : files_(files),
      fit_(fit),
      longest_side_(longest_cached_side(fit.shape)),
      fitted_(cache_path(files, fit, "fitted"), fit.shape, log),
      originals_(cache_path(files, fit, "originals"), {fit.shape.channels, longest_side_, longest_side_}, log),
      decode_(std::move(decode)),
      warn_(std::move(warn)) {
  make_cache_folder(fit.cache, files);
}

Image CachedImages::read(int64_t index, const BoxChooser& choose) const {
  const uint64_t stamp = files_.stamp(index);
  if (const std::optional<DiskCache::Entry> entry = find(index, stamp, choose)) {
    if (const auto part = cache_for(choose).read(*entry, chosen_part(entry->layout, choose))) return *part;
  }
  const ImageRows rows = decode_and_keep(index, stamp, choose);
  return rows.pixels(chosen_part(rows.layout, choose));
}

std::optional<Image> CachedImages::stage(int64_t index, const BoxChooser& choose, StagingRow& staging) const {
  const uint64_t stamp = files_.stamp(index);
  if (const std::optional<DiskCache::Entry> entry = find(index, stamp, choose)) {
    const StagingRow::Rows kept{entry->layout, entry->stride(),
                                std::bind_front(&DiskCache::read_rows, &cache_for(choose), std::cref(*entry))};
    if (staging.add(kept, chosen_part(entry->layout, choose), std::nullopt)) return std::nullopt;
    return read(index, choose);
  }
  const ImageRows rows = decode_and_keep(index, stamp, choose);
  const Box part = chosen_part(rows.layout, choose);
  if (staging.add(rows, part, std::nullopt)) return std::nullopt;
  return rows.pixels(part);
}

bool CachedImages::holds(int64_t index) const {
  const uint64_t stamp = files_.stamp(index);
  return originals_.find(index, stamp) || fitted_.find(index, stamp);
}

std::optional<DiskCache::Entry> CachedImages::find(int64_t index, uint64_t stamp, const BoxChooser& choose) const {
  std::optional<DiskCache::Entry> entry = cache_for(choose).find(index, stamp);
  if (entry && !entry->remark.empty()) warn_(index, entry->remark);
  return entry;
}

DecodedImage CachedImages::decode(int64_t index, bool is_cropped) const {
  const FileBytes file = files_.read(index);
  if (is_cropped && fit_.shape.channels == 3) {
    if (const std::optional<ImageRows> planes = decode_jpeg_planes(file, longest_side_)) return {*planes};
  }
  std::string remark;
  const Image image = decode_(index, file, remark);
  return {ImageRows::of(is_cropped ? no_longer_than(image, longest_side_) : fitted(image, fit_.shape, fit_.resize)),
          remark};
}

ImageRows CachedImages::decode_and_keep(int64_t index, uint64_t stamp, const BoxChooser& choose) const {
  const DecodedImage decoded = decode(index, choose != nullptr);
  cache_for(choose).keep(index, stamp, decoded);
  return decoded.rows;
}

}  // namespace convoy::data
