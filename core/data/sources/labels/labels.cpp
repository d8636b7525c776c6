#include "core/data/sources/labels/labels.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/base/error.hpp"
#include "core/base/random.hpp"
#include "core/base/text.hpp"
#include "core/data/limits.hpp"

namespace convoy::data {
namespace {

template <typename Value>
uint64_t hash_values(const std::vector<Value>& values, uint64_t seed) {
  return base::hash_bytes({reinterpret_cast<const char*>(values.data()), values.size() * sizeof(Value)}, seed);
}

// Some or all of another set's images, with labels of its own.
class LabelledView final : public Dataset {
 public:
  LabelledView(LabelledImages set, std::vector<int64_t> rows)
      : images_(std::move(set.images)), labels_(std::move(set.labels)), rows_(std::move(rows)), info_(images_->info()) {
    if (!rows_.empty()) {
      info_.samples = std::ssize(rows_);
      info_.distinct_images = 0;
    }
    info_.classes = labels_.classes;
    info_.class_names = labels_.names;
    info_.target = labels_.target;
    if (labels_.read_pixels) info_.fingerprint = base::extend_key(info_.fingerprint, labels_.pixels_fingerprint);
    info_.fingerprint =
        hash_values(rows_, hash_values(labels_.values, hash_values(labels_.targets, info_.fingerprint)));
  }

  // The fingerprint tells a resumed run which order it began with.
  void shuffle_in_runs() {
    info_.shuffles_in_runs = true;
    info_.fingerprint = base::extend_key(images_->info().fingerprint, 1);
  }

  const DatasetInfo& info() const override { return info_; }
  int label(int64_t index) const override { return labels_.values.empty() ? 0 : labels_.values[index]; }
  void read_target(int64_t index, std::span<float> target) const override {
    if (labels_.read_pixels) return labels_.read_pixels(index, nullptr, target);
    if (info_.target.has_pixels()) return images_->read_target(row(index), target);
    const int width = info_.target.has_floats() ? info_.target.shape.channels : 0;
    std::copy_n(labels_.targets.begin() + index * width, width, target.begin());
  }
  void read_target_crop(int64_t index, const Crop& crop, std::span<float> target) const override {
    if (labels_.read_pixels) return labels_.read_pixels(index, &crop, target);
    images_->read_target_crop(row(index), crop, target);
  }
  std::optional<Box> original_box(int64_t index) const override { return images_->original_box(row(index)); }
  void read_image(int64_t index, std::span<float> pixels) const override { images_->read_image(row(index), pixels); }
  void read_stored(int64_t index, std::span<std::byte> pixels) const override {
    images_->read_stored(row(index), pixels);
  }
  void read_crop(int64_t index, const BoxChooser& choose, std::span<std::byte> pixels) const override {
    images_->read_crop(row(index), choose, pixels);
  }
  void read_or_stage(int64_t index, const BoxChooser& choose, StagingRow& staging,
                     std::span<std::byte> pixels) const override {
    images_->read_or_stage(row(index), choose, staging, pixels);
  }
  // Rows ascend, and the few that are left out between them are cheaper to read than to skip.
  void read_ahead(int64_t first, int64_t count) const override {
    images_->read_ahead(row(first), row(first + count - 1) - row(first) + 1);
  }
  std::string sample_name(int64_t index) const override { return images_->sample_name(row(index)); }
  uint64_t file_identity(int64_t index) const override { return images_->file_identity(row(index)); }

 private:
  int64_t row(int64_t index) const { return rows_.empty() ? index : rows_[index]; }

  std::shared_ptr<const Dataset> images_;
  Labels labels_;
  std::vector<int64_t> rows_;  // empty: all
  DatasetInfo info_;
};

Labels labels_at(const Dataset& dataset, int64_t count, const std::function<int64_t(int64_t)>& row) {
  const DatasetInfo& info = dataset.info();
  Labels labels{.names = info.class_names, .classes = info.classes, .target = info.target};
  if (info.target.has_pixels()) return labels;
  const int width = info.target.has_floats() ? info.target.shape.channels : 0;
  labels.targets.resize(count * width);
  for (int64_t place = 0; place < count; ++place) {
    if (width > 0) {
      dataset.read_target(row(place), std::span(labels.targets).subspan(place * width, width));
    } else if (info.classes > 0) {
      labels.values.push_back(dataset.label(row(place)));
    }
  }
  return labels;
}

}  // namespace

bool is_class_number(double number) { return number >= 0 && number < max_classes && number == std::floor(number); }

bool are_class_numbers(std::span<const double> numbers, std::optional<int> ignore_index) {
  return std::ranges::all_of(numbers, [&](double number) { return is_class_number(number) || number == ignore_index; });
}

bool add_class_number(Labels& labels, double number, std::optional<int> ignore_index) {
  const bool is_ignored = ignore_index && number == *ignore_index;
  if (!is_ignored && !is_class_number(number)) return false;
  labels.values.push_back(is_ignored ? config::no_class : static_cast<int>(number));
  labels.classes = std::max(labels.classes, labels.values.back() + 1);
  return true;
}

void reject_class_number(const std::string& place, double number) {
  throw base::InputError(fmt::format(
      "{}: the label {} is out of range; classes are whole numbers from 0 to {}, or those in data.class_names", place,
      number, max_classes - 1));
}

void leave_out_class(Labels& labels, std::optional<int> ignore_index) {
  if (ignore_index) std::ranges::replace(labels.values, *ignore_index, config::no_class);
}

std::optional<int> hot_column(std::span<const double> row) {
  const auto hot = std::ranges::find(row, 1.0);
  if (hot == row.end() || std::ranges::count(row, 0.0) != std::ssize(row) - 1) return std::nullopt;
  return static_cast<int>(hot - row.begin());
}

void reject_not_one_hot(const std::string& place) {
  throw base::InputError(
      place +
      ": these labels are not one 1 among 0s, as a one-hot class is; for several targets, set the loss to mse, "
      "and for several labels, to binary_cross_entropy");
}

Labels labels_of(const Dataset& dataset) {
  return labels_at(dataset, dataset.info().samples, [](int64_t place) { return place; });
}

std::shared_ptr<const Dataset> with_labels(LabelledImages set) {
  return std::make_shared<LabelledView>(std::move(set), std::vector<int64_t>{});
}

std::shared_ptr<const Dataset> shuffled_in_runs(const std::shared_ptr<const Dataset>& set) {
  const auto view = std::make_shared<LabelledView>(LabelledImages{set, labels_of(*set)}, std::vector<int64_t>{});
  view->shuffle_in_runs();
  return view;
}

std::shared_ptr<const Dataset> select_samples(const std::shared_ptr<const Dataset>& whole, std::vector<int64_t> rows) {
  Labels labels = labels_at(*whole, std::ssize(rows), [&](int64_t place) { return rows[place]; });
  return std::make_shared<LabelledView>(LabelledImages{whole, std::move(labels)}, std::move(rows));
}

}  // namespace convoy::data
