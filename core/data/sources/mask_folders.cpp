#include "core/data/sources/mask_folders.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <map>

#include "core/base/error.hpp"
#include "core/data/images/mask.hpp"
#include "core/data/sources/labels/masks.hpp"
#include "core/data/sources/paths.hpp"

namespace convoy::data {
namespace {

std::string without_extension(const std::string& path) { return std::filesystem::path(path).replace_extension(); }

std::vector<std::string> images_in(const std::string& folder, const base::Log& log) {
  const FoundImages found = find_images(folder);
  base::require(!found.paths.empty(), folder + ": this folder holds no images");
  found.report_omissions(log);
  return found.paths;
}

// Each image is followed by its mask.
Listing list_pairs(const config::SplitSpec& split, config::OnBadSample on_bad_sample, const base::Log& log) {
  if (std::error_code absent; std::filesystem::equivalent(split.images, split.masks, absent)) {
    throw base::InputError(split.masks + ": the images are in this folder too; give the masks one of their own");
  }
  const std::vector<std::string> images = images_in(split.images, log), masks = images_in(split.masks, log);
  std::map<std::string, std::string> by_stem;
  for (const std::string& mask : masks) {
    std::string& chosen = by_stem[without_extension(mask)];
    if (chosen.empty() || extension_of(mask) == "png") chosen = mask;
  }
  Listing pairs{{RootKind::folder, {split.images, split.masks}}};
  std::vector<std::string> unpaired;
  for (const std::string& image : images) {
    if (const auto mask = by_stem.find(without_extension(image)); mask != by_stem.end()) {
      pairs.files.add(0, image);
      pairs.files.add(1, mask->second);
    } else {
      unpaired.push_back(image);
    }
  }
  const size_t paired = images.size() - unpaired.size();
  if (!unpaired.empty()) {
    const std::string problem = fmt::format(
        "{}/{}: it has no mask {}.png in {}, whose first file is {}; {} of {} images have none", split.images,
        unpaired[0], without_extension(unpaired[0]), split.masks, masks[0], unpaired.size(), images.size());
    if (paired == 0 || on_bad_sample == config::OnBadSample::error) {
      throw base::InputError(problem + ". Name each mask as its image is, or set data.on_bad_sample: skip");
    }
    log.warning(problem + ", and are left out");
  }
  if (by_stem.size() > paired) {
    log.warning(
        fmt::format("{}: masks that have no image are left out: {} in all", split.masks, by_stem.size() - paired));
  }
  return pairs;
}

FileList every_other(const FileList& pairs, size_t first) {
  FileList files{RootKind::folder, {pairs.roots[first]}};
  for (size_t index = first; index < pairs.entries.size(); index += 2) files.add(0, pairs.name(index));
  return files;
}

class MaskFiles {
 public:
  MaskFiles(FileList files, std::shared_ptr<const Dataset> images, const config::DataSpec& spec)
      : files_(std::move(files)),
        images_(std::move(images)),
        colors_(spec.mask_colors),
        resize_(spec.resize),
        has_right_size_(files_.entries.size()) {}

  std::string name(int64_t index) const { return files_.describe(index); }
  Mask decode(int64_t index) const { return decode_mask(files_.read(index), colors_); }

  void read(int64_t index, const Crop* crop, std::span<float> target) const {
    const Mask mask = decode(index);
    const Box whole{0, 0, mask.height, mask.width};
    require_size_of_image(index, whole);
    const base::ImageShape shape = images_->info().shape;
    const Box place = fitted_place(mask.height, mask.width, shape, crop != nullptr ? std::nullopt : resize_);
    fit_mask(mask, crop != nullptr ? *crop : Crop{whole, mask.height, mask.width}, place, shape, beyond_image, target);
  }

 private:
  // This decodes the image, so it is done once.
  void require_size_of_image(int64_t index, const Box& mask) const {
    if (has_right_size_[index]) return;
    const Box image = images_->original_box(index).value();
    if (image != mask) {
      throw base::InputError(fmt::format(
          "{}: this mask is {}x{} pixels, but its image is {}x{}, once turned upright; save both at one size",
          name(index), mask.width, mask.height, image.width, image.height));
    }
    has_right_size_[index] = true;
  }

  FileList files_;
  std::shared_ptr<const Dataset> images_;
  std::vector<config::Rgb> colors_;
  std::optional<int> resize_;
  mutable std::vector<std::atomic<bool>> has_right_size_;
};

}  // namespace

LabelledImages read_mask_folders(const config::DataSpec& spec, const config::SplitSpec& split, const ImageFit& fit,
                                 const OpenOptions& options) {
  const config::TargetInfo target = config::mask_target(fit.shape.height, fit.shape.width);
  base::require(target.is_mask(), "data.shape: masks need more than one pixel");
  const Listing pairs = list_once_per_job(options, RootKind::folder, {split.images, split.masks},
                                          [&] { return list_pairs(split, spec.on_bad_sample, options.log); });
  const auto images = images_from_files(every_other(pairs.files, 0), fit, Caching::if_small, options.log);
  const auto files = std::make_shared<const MaskFiles>(every_other(pairs.files, 1), images, spec);
  const StoredMasks masks{
      .count = images->info().samples,
      .name = [files](int64_t index) { return files->name(index); },
      .read_whole = [files](int64_t index) { return files->decode(index).classes; },
      .read = [files](int64_t index, const Crop* crop, std::span<float> mask) { files->read(index, crop, mask); },
      .may_be_bad = true};
  Labels labels = labels_from_masks(masks, target, options);
  const int colours = static_cast<int>(spec.mask_colors.size());
  labels.classes = std::max(labels.classes, options.ignore_index == colours - 1 ? colours - 1 : colours);
  return {images, std::move(labels)};
}

}  // namespace convoy::data
