#include "core/data/sources/labels/labels.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/data/limits.hpp"
#include "core/data/sources/text.hpp"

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
    info_.target_width = labels_.target_width;
    info_.fingerprint =
        hash_values(rows_, hash_values(labels_.values, hash_values(labels_.targets, info_.fingerprint)));
  }

  const DatasetInfo& info() const override { return info_; }
  int label(int64_t index) const override { return labels_.values.empty() ? 0 : labels_.values[index]; }
  void read_target(int64_t index, std::span<float> target) const override {
    std::copy_n(labels_.targets.begin() + index * labels_.target_width, labels_.target_width, target.begin());
  }
  void read_image(int64_t index, std::span<float> pixels) const override { images_->read_image(row(index), pixels); }
  void read_stored(int64_t index, std::span<std::byte> pixels) const override {
    images_->read_stored(row(index), pixels);
  }
  void read_crop(int64_t index, const BoxChooser& choose, std::span<std::byte> pixels) const override {
    images_->read_crop(row(index), choose, pixels);
  }
  std::string sample_name(int64_t index) const override { return images_->sample_name(row(index)); }

 private:
  int64_t row(int64_t index) const { return rows_.empty() ? index : rows_[index]; }

  std::shared_ptr<const Dataset> images_;
  Labels labels_;
  std::vector<int64_t> rows_;  // empty: all
  DatasetInfo info_;
};

Labels labels_at(const Dataset& dataset, int64_t count, const std::function<int64_t(int64_t)>& row) {
  const DatasetInfo& info = dataset.info();
  Labels labels{.names = info.class_names, .classes = info.classes, .target_width = info.target_width};
  labels.targets.resize(count * info.target_width);
  for (int64_t place = 0; place < count; ++place) {
    if (info.target_width > 0) {
      dataset.read_target(row(place), std::span(labels.targets).subspan(place * info.target_width, info.target_width));
    } else if (info.classes > 0) {
      labels.values.push_back(dataset.label(row(place)));
    }
  }
  return labels;
}

bool is_class_number(double number) { return number >= 0 && number < max_classes && number == std::floor(number); }

constexpr int unknown_class = -1;

// Finds a class by its exact name, else by a spelling that only one class can be meant by: "Cat" or "007".
class ClassFinder {
 public:
  explicit ClassFinder(const std::vector<std::string>& names) : count_(std::ssize(names)) {
    for (int place = 0; place < count_; ++place) {
      exact_.emplace(names[place], place);
      const auto [entry, fresh] = loose_.emplace(loose_spelling(names[place]), place);
      if (!fresh) entry->second = unknown_class;
      has_numbers_ = has_numbers_ || parse_number(names[place]).has_value();
    }
  }

  int by_name(const std::string& name) const {
    if (count_ == 0) {
      const auto number = parse_number(name);
      return number && is_class_number(*number) ? static_cast<int>(*number) : unknown_class;
    }
    if (const auto found = exact_.find(name); found != exact_.end()) return found->second;
    const auto found = loose_.find(loose_spelling(name));
    return found == loose_.end() ? unknown_class : found->second;
  }

  // Folders "0", "1", "10", "2" are classes in that order, so among such names a number is a name and not a place.
  int by_number(int number) const {
    if (count_ == 0 || has_numbers_) return by_name(std::to_string(number));
    return number < count_ ? number : unknown_class;
  }

 private:
  static std::string loose_spelling(const std::string& name) {
    const auto number = parse_number(name);
    return number ? fmt::format("{}", *number) : base::lower_case(name);
  }

  int64_t count_;
  std::unordered_map<std::string, int> exact_, loose_;
  bool has_numbers_ = false;
};

[[noreturn]] void reject_class(const std::string& sample, const std::string& name,
                               const std::vector<std::string>& names, std::string_view owner) {
  constexpr size_t few = 30;
  std::string known = names.empty() ? "they are numbers" : base::suggest(name, names);
  if (names.size() > few && !known.ends_with('?'))
    known = fmt::format("there are {}, from '{}'", names.size(), names[0]);
  throw base::InputError(fmt::format("{}: its class '{}' is not one of {} classes; {}", sample, name, owner, known));
}

}  // namespace

bool add_class_number(Labels& labels, double number) {
  if (!is_class_number(number)) return false;
  labels.values.push_back(static_cast<int>(number));
  labels.classes = std::max(labels.classes, labels.values.back() + 1);
  return true;
}

void reject_class_number(const std::string& place, double number) {
  throw base::InputError(fmt::format("{}: the label {} is out of range; classes are whole numbers from 0 to {}", place,
                                     number, max_classes - 1));
}

void map_onto_classes(LabelledImages& set, const std::vector<std::string>& names, std::string_view owner) {
  Labels& labels = set.labels;
  if (labels.target_width > 0) return;
  const ClassFinder finder(names);
  const bool numbered = labels.names.empty() || (labels.names_optional && names.empty());
  std::vector<int> places(labels.classes, unknown_class);
  labels.classes = static_cast<int>(names.size());
  for (int64_t sample = 0; sample < std::ssize(labels.values); ++sample) {
    int& value = labels.values[sample];
    int& place = places[value];
    if (place == unknown_class) place = numbered ? finder.by_number(value) : finder.by_name(labels.names[value]);
    if (place == unknown_class) {
      reject_class(set.images->sample_name(sample), numbered ? std::to_string(value) : labels.names[value], names,
                   owner);
    }
    value = place;
    labels.classes = std::max(labels.classes, place + 1);
  }
  labels.names = names;
}

Labels labels_of(const Dataset& dataset) {
  return labels_at(dataset, dataset.info().samples, [](int64_t place) { return place; });
}

std::shared_ptr<const Dataset> with_labels(LabelledImages set) {
  return std::make_shared<LabelledView>(std::move(set), std::vector<int64_t>{});
}

std::shared_ptr<const Dataset> select_samples(const std::shared_ptr<const Dataset>& whole, std::vector<int64_t> rows) {
  Labels labels = labels_at(*whole, std::ssize(rows), [&](int64_t place) { return rows[place]; });
  return std::make_shared<LabelledView>(LabelledImages{whole, std::move(labels)}, std::move(rows));
}

}  // namespace convoy::data
