#pragma once

#include "core/data/dataset.hpp"

namespace convoy::data {

// Reads a target that has pixels, in C, H, W order. With a crop, it is that part of the original, resized.
using PixelReader = std::function<void(int64_t index, const Crop* crop, std::span<float> target)>;

// Each sample's class in `values`, or its floats in `targets`. Targets that have pixels are read when they are needed.
struct Labels {
  std::vector<int> values;
  std::vector<std::string> names;  // empty where classes are only numbered
  int classes = 0;
  bool names_optional = false;  // the numbers mean the same without the names, as CIFAR's do
  std::vector<float> targets;
  config::TargetInfo target;
  PixelReader read_pixels;
  uint64_t pixels_fingerprint = 0;

  // Each of the floats says whether the sample has the class of that name.
  bool are_tags() const { return target.has_floats() && !names.empty(); }
};

// What a reader finds in one split's files.
struct LabelledImages {
  std::shared_ptr<const Dataset> images;
  Labels labels;
};

struct LabelOptions {
  base::Log log;
  bool wants_targets = false;
  std::vector<std::string> known_names;  // classes that the config or a model lists; they are taken as they are spelt
  bool wants_tags = false;
  std::optional<int> ignore_index;
  std::string separator;  // of the tags in one cell
};

bool is_class_number(double number);
bool are_class_numbers(std::span<const double> numbers, std::optional<int> ignore_index);

// Adds a numbered class. Returns false, and adds nothing, for a negative or fractional number or one beyond the limit.
[[nodiscard]] bool add_class_number(Labels& labels, double number, std::optional<int> ignore_index = std::nullopt);
[[noreturn]] void reject_class_number(const std::string& place, double number);

// For named classes, whose numbers are known only once all names are.
void leave_out_class(Labels& labels, std::optional<int> ignore_index);

// The place of the 1 in a row that is otherwise 0.
std::optional<int> hot_column(std::span<const double> row);
[[noreturn]] void reject_not_one_hot(const std::string& place);

Labels labels_of(const Dataset& dataset);

std::shared_ptr<const Dataset> with_labels(LabelledImages set);

// The same samples, with DatasetInfo::shuffles_in_runs and another fingerprint.
std::shared_ptr<const Dataset> shuffled_in_runs(const std::shared_ptr<const Dataset>& set);
std::shared_ptr<const Dataset> select_samples(const std::shared_ptr<const Dataset>& whole, std::vector<int64_t> rows);

}  // namespace convoy::data
