#include "core/config/keys.hpp"

namespace convoy::config {
namespace {

Field split_field(SplitSpec& split, const DataFormat& format) {
  const Field keys = section_field({
      {"images", "the file of images (idx, npy), or their folder", path_field(split.images), Role::location},
      {"labels", "the file of labels or targets (idx, npy)", path_field(split.labels), Role::location},
      {"masks", "the folder of the images' masks (folder)", path_field(split.masks), Role::location},
      {"path", "a path, a glob or a list (other formats)", list_of(split.path, path_field, 0, true), Role::location},
      {"root", "the folder of the images that a table names (csv)", path_field(split.root), Role::location},
  });
  return then(keys, [&split, &format](const Node& node) {
    if (!split.root.empty() && format != DataFormat::csv) node.fail("only the format csv takes 'root'");
    if (!split.masks.empty() || (format == DataFormat::folder && !split.images.empty())) {
      if (format != DataFormat::folder)
        node.fail("only the format folder takes 'masks'; in npy, masks are the 'labels'");
      if (split.images.empty() || split.masks.empty() || !split.labels.empty() || !split.path.empty()) {
        node.fail("this format needs either {path: ...} or {images: FOLDER, masks: FOLDER}");
      }
    } else if (format == DataFormat::idx || format == DataFormat::npy) {
      if (split.images.empty() || split.labels.empty() || !split.path.empty()) {
        node.fail("this format needs {images: FILE, labels: FILE}, and takes no 'path'");
      }
    } else if (split.path.empty() || !split.images.empty() || !split.labels.empty()) {
      node.fail("this format needs {path: ...}, and takes no 'images' or 'labels'");
    }
  });
}

Field shape_field(base::ImageShape& shape) {
  const auto side = [&shape](size_t i) {
    return integer_field(*std::array{&shape.channels, &shape.height, &shape.width}[i], {.low = 1, .high = 65536});
  };
  return list_field({[] { return 3; }, [](size_t) {}, side}, 3, false);
}

Field rgb_field(Rgb& colour) {
  const auto part = [&colour](size_t i) { return integer_field(colour[i], {.high = 255}); };
  return list_field({[] { return 3; }, [](size_t) {}, part}, 3, false);
}

Field channel_values_field(std::vector<double>& values, Range range) {
  const auto item = [range](double& value) { return real_field(value, range); };
  return list_of(values, item, 0, true);
}

Field columns_field(ColumnsSpec& columns) {
  return section_field({
      {"image", "the image's heading (csv), or the end of its name (tar)", text_field(columns.image)},
      {"label", "a heading (csv) or a JSON field (tar); a list for one-hot classes, tags or several targets",
       list_of(columns.label, text_field, 0, true)},
      {"separator", "what stands between the tags in one label", text_field(columns.separator)},
  });
}

// It is written back as numbers, so that a name and its numbers are one setting.
Field colour_field(Rgb& colour) {
  const Field by_name = through<std::string>(
      [](std::string& name) {
        return choice_field(name, {"black", "white"});
      },
      [] { return std::nullopt; }, [&colour](const std::string& name) { colour.fill(name == "white" ? 255 : 0); });
  return single_or_list(by_name, rgb_field(colour));
}

}  // namespace

Field sampling_field(Sampling& sampling) { return enum_field(sampling, {"uniform", "balanced"}); }

Field flips_field(Flips& flips) { return enum_field(flips, {"none", "horizontal", "vertical", "both"}); }

Field data_field(DataSpec& data) {
  const std::vector<std::string> formats{"idx", "npy", "cifar10", "cifar100", "csv", "folder", "tar", "synthetic"};
  const Condition from_files{"format", {formats.begin(), formats.end() - 1}}, synthetic{"format", {"synthetic"}};
  const Condition with_fields{"format", {"csv", "tar"}}, with_image_files{"format", {"csv", "folder", "tar"}};
  const auto split = [&data](SplitSpec& spec) { return split_field(spec, data.format); };
  return section_field({
      {.name = "format",
       .help = "how the samples are stored",
       .field = enum_field(data.format, formats),
       .required = true},
      {"train", "the training samples", split(data.train), Role::location, from_files},
      {"val", "the validation samples", optional_of(data.val, split), Role::location, from_files},
      {"val_split", "without val: this share of train validates", real_field(data.val_split, fraction)},
      {"layout", "the order of an array's axes", enum_field(data.layout, {"auto", "nchw", "nhwc"})},
      {"shape", "[channels, height, width] that the model sees", optional_of(data.shape, shape_field)},
      {"classes", "how many classes, where they are only numbered", optional_integer(data.classes, positive)},
      {"class_names", "the classes, in order", list_of(data.class_names, text_field), Role::arithmetic, from_files},
      {"columns", "where a sample's image and label are", columns_field(data.columns), Role::arithmetic, with_fields},
      {"mask_colors", "the masks' colour for each class, as [r, g, b]", list_of(data.mask_colors, rgb_field)},
      {"samples", "how many samples to make", optional_integer(data.samples, positive), Role::arithmetic, synthetic},
      {"resize", "shorter side to this length, then a centre crop to shape", optional_integer(data.resize, positive)},
      {"background", "what transparent images are laid over", optional_of(data.background, colour_field),
       Role::arithmetic, with_image_files},
      {"cache", "a folder that keeps decoded images", path_field(data.cache), Role::location, with_image_files},
      {"on_bad_sample", "what an unreadable sample does", enum_field(data.on_bad_sample, {"error", "skip"}),
       Role::adjustable},
      {"normalize", "applied last, as (x - mean) / std",
       section_field({
           {"mean", "one value, or one for each channel", channel_values_field(data.normalize.mean, any_number)},
           {"std", "one value, or one for each channel", channel_values_field(data.normalize.std, positive)},
       })},
      {"shuffle", "a new order each epoch", boolean_field(data.shuffle)},
      {"sampling", "balanced draws every class equally often", sampling_field(data.sampling)},
      {"augment", "changes to training images, applied in order", list_of(data.augment, augment_field, 0, true)},
      {"test_flips", "validation averages each image's outputs with its mirror images'", flips_field(data.test_flips)},
  });
}

}  // namespace convoy::config
