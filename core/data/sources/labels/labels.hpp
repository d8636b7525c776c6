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

// Adds a numbered class. Returns false, and adds nothing, for a negative or fractional number or one beyond the limit.
[[nodiscard]] bool add_class_number(Labels& labels, double number);
[[noreturn]] void reject_class_number(const std::string& place, double number);

// Renumbers the labels to mean the classes of `names`, or plain numbers if there are none. `owner` says whose classes
// they are. Throws base::InputError, which names the first sample of a class that is not among them.
void map_onto_classes(LabelledImages& set, const std::vector<std::string>& names, std::string_view owner);

Labels labels_of(const Dataset& dataset);

std::shared_ptr<const Dataset> with_labels(LabelledImages set);
std::shared_ptr<const Dataset> select_samples(const std::shared_ptr<const Dataset>& whole, std::vector<int64_t> rows);

}  // namespace convoy::data
