#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/data/checks.hpp"
#include "core/data/feed/augment.hpp"
#include "core/data/limits.hpp"
#include "core/data/sources/arrays/array_sets.hpp"
#include "core/data/sources/arrays/cifar.hpp"
#include "core/data/sources/csv/csv.hpp"
#include "core/data/sources/folders.hpp"
#include "core/data/sources/image_set.hpp"
#include "core/data/sources/paths.hpp"
#include "core/data/sources/synthetic.hpp"
#include "core/data/sources/tar.hpp"

namespace convoy::data {
namespace {

using config::DataFormat;
using config::DataSpec;

base::ImageShape required_shape(const DataSpec& spec) {
  if (!spec.shape) throw base::InputError("data.shape: this format needs the shape that the model sees, as [C, H, W]");
  return checked_shape("data.shape", spec.shape->channels, spec.shape->height, spec.shape->width);
}

LabelledImages read_arrays(const DataSpec& spec, const config::SplitSpec& split, std::string_view key) {
  if (split.images.empty() || split.labels.empty()) {
    throw base::InputError(fmt::format("{}: this format needs {{images: FILE, labels: FILE}}", key));
  }
  const auto parse = spec.format == DataFormat::idx ? parse_idx : parse_npy;
  Array images = parse(gunzipped(map_file(split.images)));
  return pair_arrays(std::move(images), parse(gunzipped(map_file(split.labels))), {spec.layout, spec.shape});
}

// A folder stands for the shards in it.
std::vector<std::string> shard_paths(std::vector<std::string> paths) {
  for (std::string& path : paths) {
    if (std::filesystem::is_directory(path)) path += "/*.tar";
  }
  return expand_paths(paths);
}

LabelledImages read_image_files(const DataSpec& spec, const std::vector<std::string>& paths,
                                const OpenOptions& options) {
  const ImageFit fit{required_shape(spec), spec.resize};
  if (spec.format == DataFormat::csv) {
    std::vector<FileBytes> files;
    for (const std::string& path : paths) files.push_back(gunzipped(map_file(path)));
    return parse_csv(files, fit, spec.layout, options);
  }
  const bool shards = spec.format == DataFormat::tar;
  const std::vector<std::string> roots = shards ? shard_paths(paths) : paths;
  Listing listing = list_once_per_job(options, shards ? RootKind::tar : RootKind::folder, roots, [&] {
    return shards ? list_shards(roots, options) : list_class_folders(roots, options.log);
  });
  return {images_from_files(std::move(listing.files), fit, Caching::if_small), std::move(listing.labels)};
}

LabelledImages read_split(const DataSpec& spec, const config::SplitSpec& split, std::string_view key,
                          const OpenOptions& options) {
  const bool arrays = spec.format == DataFormat::idx || spec.format == DataFormat::npy;
  const bool cifar = spec.format == DataFormat::cifar10 || spec.format == DataFormat::cifar100;
  if (arrays) return read_arrays(spec, split, key);
  if (split.path.empty()) throw base::InputError(fmt::format("{}: this format needs {{path: PATH}}", key));
  const std::vector<std::string> paths = expand_paths(split.path);
  if (!cifar) return read_image_files(spec, paths, options);
  LabelledImages set = read_cifar(paths, spec.format, &split == &spec.train);
  if (spec.shape && *spec.shape != set.images->info().shape) {
    throw base::InputError(
        fmt::format("{}: CIFAR's images have the shape [3, 32, 32] where {} is wanted; they are not resized", paths[0],
                    base::format_shape(*spec.shape)));
  }
  return set;
}

void require_alike(const LabelledImages& train, const LabelledImages& val, const base::Log& log) {
  const DatasetInfo &first = train.images->info(), &second = val.images->info();
  if (first.shape != second.shape) {
    throw base::InputError(fmt::format("{}: validation images have the shape {} but training images have {}",
                                       val.images->sample_name(0), base::format_shape(second.shape),
                                       base::format_shape(first.shape)));
  }
  const auto describe = [](int width) {
    return width == 0 ? "integer classes" : fmt::format("{} float targets", width);
  };
  if (train.labels.target_width != val.labels.target_width) {
    throw base::InputError(fmt::format("data.val: its labels are {} but those of data.train are {}",
                                       describe(val.labels.target_width), describe(train.labels.target_width)));
  }
  if ((first.pixel_type == PixelType::f32) != (second.pixel_type == PixelType::f32)) {
    log.warning(
        "of data.train and data.val, one holds integers, which are scaled to 0..1, and one floats, which are not");
  }
}

// Numbered classes run up to the highest that either split has, or as data.classes says.
int count_classes(const DataSpec& spec, const LabelledImages& train, const std::optional<LabelledImages>& val) {
  const Labels& labels = train.labels;
  if (labels.target_width > 0) return 0;
  if (!spec.classes) return std::max(labels.classes, val ? val->labels.classes : 0);
  if (!labels.names.empty() && *spec.classes != labels.classes) {
    throw base::InputError(fmt::format("data.classes: it is {} but the data has {}", *spec.classes, labels.classes));
  }
  return *spec.classes;
}

Splits read_splits(const DataSpec& spec, const OpenOptions& options) {
  LabelledImages train = read_split(spec, spec.train, "data.train", options);
  std::optional<LabelledImages> val;
  if (spec.val) {
    val = read_split(spec, *spec.val, "data.val", options);
    require_alike(train, *val, options.log);
    map_onto_classes(*val, train.labels.names, "the training data's");
  }
  const int classes = count_classes(spec, train, val);
  const std::vector<int>& values = train.labels.values;
  if (values.size() > 1 && std::equal(values.begin() + 1, values.end(), values.begin())) {
    options.log.warning("data.train: every sample has the same class; check where the labels come from");
  }
  const auto finish = [&](LabelledImages set) {
    set.labels.classes = std::max(classes, set.labels.classes);
    auto dataset = with_labels(std::move(set));
    if (dataset->info().classes > classes) require_labels_below(*dataset, classes);
    return dataset;
  };
  const Splits splits{finish(std::move(train)), val ? finish(std::move(*val)) : nullptr};
  return val || spec.val_split == 0 ? splits : split_off_validation(splits.train, spec.val_split, options.seed);
}

Splits make_or_read_splits(const DataSpec& spec, const OpenOptions& options) {
  if (spec.classes && (*spec.classes < 1 || *spec.classes > max_classes)) {
    throw base::InputError(fmt::format("data.classes: {} is not from 1 to {}", *spec.classes, max_classes));
  }
  return spec.format == DataFormat::synthetic ? synthetic_splits(spec, required_shape(spec), options.seed)
                                              : read_splits(spec, options);
}

}  // namespace

Splits open_splits(const DataSpec& spec, const OpenOptions& options) {
  Splits splits = make_or_read_splits(spec, options);
  if (spec.resize && spec.format != DataFormat::synthetic && !splits.train->info().has_originals) {
    throw base::InputError("data.resize: only image files are resized; leave it out");
  }
  // Settings that the feed would refuse are refused now, before any device is opened.
  normalization_table(spec.normalize, splits.train->info().shape.channels);
  [[maybe_unused]] const Augmentation checked(spec.augment, splits.train->info(), options.seed);
  return splits;
}

std::shared_ptr<const Dataset> open_validation(const DataSpec& spec, const OpenOptions& options,
                                               const std::vector<std::string>& class_names) {
  LabelledImages val;
  if (spec.val && spec.format != DataFormat::synthetic) {
    val = read_split(spec, *spec.val, "data.val", options);
  } else if (spec.val_split > 0) {
    val.images = make_or_read_splits(spec, options).val;
    val.labels = labels_of(*val.images);
  } else {
    throw base::InputError("data.val: there is no validation set; give data.val or data.val_split");
  }
  map_onto_classes(val, class_names, "the model's");
  return with_labels(std::move(val));
}

}  // namespace convoy::data
