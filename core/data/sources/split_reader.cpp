#include "core/data/sources/split_reader.hpp"

#include <fmt/core.h>

#include <filesystem>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/data/sources/arrays/array_sets.hpp"
#include "core/data/sources/arrays/cifar.hpp"
#include "core/data/sources/csv/csv.hpp"
#include "core/data/sources/folders.hpp"
#include "core/data/sources/image_set.hpp"
#include "core/data/sources/mask_folders.hpp"
#include "core/data/sources/paths.hpp"
#include "core/data/sources/shards.hpp"

namespace convoy::data {
namespace {

using config::DataFormat;

struct SplitReader {
  const config::DataSpec& spec;
  const config::SplitSpec& split;
  const OpenOptions& options;
  LabelOptions labels;

  bool is_training() const { return &split == &spec.train; }
  std::string key() const { return is_training() ? "data.train" : "data.val"; }
  ImageFit fit() const { return {required_shape(spec), spec.resize, spec.background, spec.cache}; }

  std::vector<std::string> paths() const {
    base::require(!split.path.empty(), key() + ": this format needs {path: PATH}");
    return expand_paths(split.path);
  }

  LabelledImages arrays() const {
    base::require(!split.images.empty() && !split.labels.empty(),
                  key() + ": this format needs {images: FILE, labels: FILE}");
    const auto open = [&](const std::string& path) {
      return spec.format == DataFormat::idx ? parse_idx(gunzipped(map_and_watch_file(path))) : open_numpy_array(path);
    };
    Array images = open(split.images);
    return pair_arrays(std::move(images), open(split.labels), {spec.layout, spec.shape}, labels);
  }

  LabelledImages cifar() const {
    const std::vector<std::string> files = paths();
    LabelledImages set = read_cifar(files, spec.format, is_training());
    if (spec.shape && *spec.shape != set.images->info().shape) {
      throw base::InputError(
          fmt::format("{}: CIFAR's images have the shape [3, 32, 32] where {} is wanted; they are not resized",
                      files[0], base::format_shape(*spec.shape)));
    }
    return set;
  }

  LabelledImages tables() const {
    if (std::error_code absent; !split.root.empty() && !std::filesystem::is_directory(split.root, absent)) {
      throw base::InputError(fmt::format("{}.root: {} is not a folder; check the path", key(), split.root));
    }
    std::vector<FileBytes> files;
    for (const std::string& path : paths()) files.push_back(gunzipped(map_file(path)));
    return parse_csv(files, {fit(), spec.layout, spec.columns, split.root, labels});
  }

  LabelledImages folders() const {
    if (!split.masks.empty()) return read_mask_folders(spec, split, fit(), options);
    const std::vector<std::string> roots = paths();
    return listed(RootKind::folder, roots, [&] { return list_class_folders(roots, options.log); });
  }

  // A folder stands for the shards in it.
  LabelledImages shards() const {
    std::vector<std::string> roots = paths();
    for (std::string& path : roots) {
      if (std::filesystem::is_directory(path)) path += "/*.tar";
    }
    roots = expand_paths(roots);
    return listed(RootKind::tar, roots, [&] { return list_shards(roots, spec.columns, labels); });
  }

  LabelledImages listed(RootKind kind, const std::vector<std::string>& roots,
                        const std::function<Listing()>& list) const {
    const ImageFit wanted = fit();  // a listing takes long, so a missing shape is reported first
    Listing listing = list_once_per_job(options, kind, roots, list);
    return {images_from_files(std::move(listing.files), wanted, Caching::if_small, options.log),
            std::move(listing.labels)};
  }
};

}  // namespace

LabelledImages read_split(const config::DataSpec& spec, const config::SplitSpec& split, const OpenOptions& options,
                          const std::vector<std::string>& known_names) {
  const SplitReader reader{spec,
                           split,
                           options,
                           {options.log, options.wants_targets, known_names, options.wants_tags, options.ignore_index,
                            spec.columns.separator}};
  base::require(spec.mask_colors.empty() || !split.masks.empty(),
                "data.mask_colors: only a folder of masks takes it; leave it out");
  switch (spec.format) {
    case DataFormat::idx:
    case DataFormat::npy:
      return reader.arrays();
    case DataFormat::cifar10:
    case DataFormat::cifar100:
      return reader.cifar();
    case DataFormat::csv:
      return reader.tables();
    case DataFormat::tar:
      return reader.shards();
    default:
      return reader.folders();
  }
}

base::ImageShape required_shape(const config::DataSpec& spec) {
  if (!spec.shape) throw base::InputError("data.shape: this format needs the shape that the model sees, as [C, H, W]");
  return checked_shape("data.shape", spec.shape->channels, spec.shape->height, spec.shape->width);
}

}  // namespace convoy::data
