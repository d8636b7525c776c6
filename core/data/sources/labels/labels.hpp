#pragma once

#include "core/data/dataset.hpp"

namespace convoy::data {

// Classes or float targets.
struct Labels {
  std::vector<int> values;
  std::vector<std::string> names;  // empty where classes are only numbered
  int classes = 0;
  bool names_optional = false;  // the numbers mean the same without the names, as CIFAR's do
  std::vector<float> targets;
  int target_width = 0;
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
};

bool is_class_number(double number);

// Adds a numbered class. Returns false, and adds nothing, for a negative or fractional number or one beyond the limit.
[[nodiscard]] bool add_class_number(Labels& labels, double number);
[[noreturn]] void reject_class_number(const std::string& place, double number);

// The place of the 1 in a row that is otherwise 0.
std::optional<int> hot_column(std::span<const double> row);
[[noreturn]] void reject_not_one_hot(const std::string& place);

Labels labels_of(const Dataset& dataset);

std::shared_ptr<const Dataset> with_labels(LabelledImages set);
std::shared_ptr<const Dataset> select_samples(const std::shared_ptr<const Dataset>& whole, std::vector<int64_t> rows);

}  // namespace convoy::data
