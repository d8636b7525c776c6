// From the splits as their files give them to one set of classes for all.

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/data/checks.hpp"
#include "core/data/feed/augment.hpp"
#include "core/data/feed/order.hpp"
#include "core/data/limits.hpp"
#include "core/data/sources/labels/class_names.hpp"
#include "core/data/sources/labels/split.hpp"
#include "core/data/sources/split_reader.hpp"
#include "core/data/sources/synthetic.hpp"
#include "core/data/targets.hpp"

namespace convoy::data {
namespace {

using config::DataFormat;
using config::DataSpec;
using Names = std::vector<std::string>;

void check_class_keys(const DataSpec& spec) {
  if (spec.classes && (*spec.classes < 1 || *spec.classes > max_classes)) {
    throw base::InputError(fmt::format("data.classes: {} is not from 1 to {}", *spec.classes, max_classes));
  }
  std::set<std::string_view> seen;
  for (const std::string& name : spec.class_names) {
    if (!seen.insert(name).second) throw base::InputError(fmt::format("data.class_names: '{}' is listed twice", name));
  }
}

void apply_listed_classes(const DataSpec& spec, const OpenOptions& options, LabelledImages& set) {
  if (spec.class_names.empty()) return;
  if (Labels& labels = set.labels; options.wants_tags && labels.target.has_floats() && labels.names.empty()) {
    base::require(std::ssize(spec.class_names) == labels.target.shape.channels,
                  fmt::format("data.class_names: it lists {} names, but a sample has {} labels; name each",
                              spec.class_names.size(), labels.target.shape.channels));
    labels.names = spec.class_names;
  }
  base::require(!set.labels.target.has_floats() || set.labels.are_tags(),
                "data.class_names: the labels are float targets, not classes; leave it out");
  map_onto_classes(set, spec.class_names, "data.class_names");
}

// Only the training set's fingerprint shows which classes a run was started with.
bool resumes_as_spelt(const DataSpec& spec, const LabelledImages& train, const OpenOptions& options) {
  if (!options.resumes_on || !has_doubtful_names(train.labels)) return false;
  std::shared_ptr<const Dataset> set = with_labels(train);
  if (!spec.val && spec.val_split != 0) set = split_by_sample(set, spec.val_split, options.seed).train;
  return options.resumes_on(*set);
}

LabelledImages read_training_split(const DataSpec& spec, const OpenOptions& options, const Names& known) {
  LabelledImages train = read_split(spec, spec.train, options, known);
  apply_listed_classes(spec, options, train);
  if (spec.class_names.empty() && !resumes_as_spelt(spec, train, options)) {
    tidy_class_names(train, {.log = options.log, .known_names = known});
  }
  return train;
}

void require_alike(const LabelledImages& train, const LabelledImages& val, const base::Log& log) {
  const DatasetInfo &first = train.images->info(), &second = val.images->info();
  if (first.shape != second.shape) {
    throw base::InputError(fmt::format("{}: validation images have the shape {} but training images have {}",
                                       val.images->sample_name(0), base::format_shape(second.shape),
                                       base::format_shape(first.shape)));
  }
  if (train.labels.target != val.labels.target && !(train.labels.are_tags() && val.labels.are_tags())) {
    throw base::InputError(fmt::format("data.val: its labels are {} but those of data.train are {}",
                                       val.labels.target.text(), train.labels.target.text()));
  }
  warn_of_other_scale(*val.images, pixel_range(*train.images), {}, log);
}

// Numbered classes run up to the highest that either split has, or as data.classes says.
int count_classes(const DataSpec& spec, const LabelledImages& train, const std::optional<LabelledImages>& val) {
  const Labels& labels = train.labels;
  if (labels.target.has_floats()) return 0;
  if (labels.target.is_mask() && !labels.names.empty()) return static_cast<int>(labels.names.size());
  if (!spec.classes) return std::max(labels.classes, val ? val->labels.classes : 0);
  if (!labels.names.empty() && *spec.classes != labels.classes) {
    throw base::InputError(fmt::format("data.classes: it is {} but the data has {}", *spec.classes, labels.classes));
  }
  return *spec.classes;
}

void warn_of_odd_classes(const DataSpec& spec, const Labels& labels, int classes, const base::Log& log) {
  constexpr int few = 10, usual_void = 255;
  if (labels.target.is_mask() && classes == usual_void + 1 && !spec.classes) {
    log.warning(
        "data.train: the masks go up to 255, which makes 256 classes; if 255 marks pixels that have no class, "
        "set the loss's ignore_index to it");
  }
  if (!labels.target.is_label()) return;
  const std::set<int> used(labels.values.begin(), labels.values.end());
  if (labels.values.size() > 1 && used.size() == 1) {
    log.warning("data.train: every sample has the same class; check where the labels come from");
  }
  if (spec.classes || !labels.names.empty() || labels.names_optional) return;
  if (const int64_t unused = classes - std::ssize(used); unused > std::max<int64_t>(few, std::ssize(used))) {
    log.warning(fmt::format(
        "data.train: the labels go up to {}, which makes {} classes, and {} of them have no training sample; if the "
        "labels are ids, list them in data.class_names, and if that many classes are meant, set data.classes",
        classes - 1, classes, unused));
  }
}

Splits read_splits(const DataSpec& spec, const OpenOptions& options, const Names& known) {
  if (spec.format == DataFormat::synthetic) return synthetic_splits(spec, options.seed);
  LabelledImages train = read_training_split(spec, options, known);
  std::optional<LabelledImages> val;
  if (spec.val) {
    val = read_split(spec, *spec.val, options, train.labels.names);
    require_alike(train, *val, options.log);
    map_onto_classes(*val, train.labels.names,
                     spec.class_names.empty() ? "the training data's classes" : "data.class_names");
  }
  const int classes = count_classes(spec, train, val);
  warn_of_odd_classes(spec, train.labels, classes, options.log);
  const auto finish = [&](LabelledImages set) {
    leave_out_class(set.labels, options.ignore_index);
    set.labels.classes = std::max(classes, set.labels.classes);
    auto dataset = with_labels(std::move(set));
    require_labels_below(*dataset, classes);
    return dataset;
  };
  const Splits splits{finish(std::move(train)), val ? finish(std::move(*val)) : nullptr};
  if (val || spec.val_split == 0) return splits;
  return split_by_file(splits.train, spec.val_split, options);
}

// Smaller shards soon lie whole in the system's cache, and lose nothing by a full shuffle. A run that began with one
// keeps it.
bool should_shuffle_in_runs(const DataSpec& spec, const Dataset& train, const OpenOptions& options) {
  return train.info().packed_bytes > max_fully_shuffled_bytes && spec.shuffle &&
         spec.sampling == config::Sampling::uniform && !(options.resumes_on && options.resumes_on(train));
}

}  // namespace

Splits open_splits(const DataSpec& spec, const OpenOptions& options) {
  check_class_keys(spec);
  Splits splits = read_splits(spec, options, spec.class_names);
  if (spec.resize && spec.format != DataFormat::synthetic && !splits.train->info().has_originals) {
    throw base::InputError("data.resize: only image files are resized; leave it out");
  }
  base::require(spec.cache.empty() || splits.train->info().has_originals,
                "data.cache: only image files are cached; leave it out");
  // Settings that the feed would refuse are refused now, before any device is opened.
  normalization_table(spec.normalize, splits.train->info().shape.channels);
  [[maybe_unused]] const Augmentation checked(spec.augment, splits.train->info(), options.seed);
  [[maybe_unused]] const Sampler sampler(*splits.train, spec.sampling, spec.shuffle, options.seed);
  require_unit_pixels(spec.augment, *splits.train);
  if (should_shuffle_in_runs(spec, *splits.train, options)) splits.train = shuffled_in_runs(splits.train);
  return splits;
}

std::shared_ptr<const Dataset> open_validation(const DataSpec& spec, const OpenOptions& options,
                                               const Names& class_names) {
  check_class_keys(spec);
  const Names& known = spec.class_names.empty() ? class_names : spec.class_names;
  LabelledImages val;
  if (spec.val && spec.format != DataFormat::synthetic) {
    val = read_split(spec, *spec.val, options, known);
    apply_listed_classes(spec, options, val);
  } else if (spec.val_split > 0) {
    val.images = read_splits(spec, options, known).val;
    val.labels = labels_of(*val.images);
  } else {
    throw base::InputError("data.val: there is no validation set; give data.val or data.val_split");
  }
  // These names are the config's, so a model that has none goes by their order.
  if (!spec.class_names.empty() || spec.columns.label.size() > 1) val.labels.names_optional = true;
  map_onto_classes(val, class_names, "the model's classes");
  leave_out_class(val.labels, options.ignore_index);
  return with_labels(std::move(val));
}

}  // namespace convoy::data
