#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "parallel/step/reports.hpp"

namespace convoy::parallel {

std::vector<ClassCounts> class_counts(const std::vector<int64_t>& confusion, int64_t classes);

// As in scikit-learn, recall is averaged over the classes in the labels, and F1 also over those that were predicted.
std::optional<double> balanced_accuracy(const std::vector<ClassCounts>& classes);
std::optional<double> macro_f1(const std::vector<ClassCounts>& classes);

// For each class of a confusion matrix; none for one whose row and column are empty.
std::vector<std::optional<double>> intersection_over_union(const std::vector<int64_t>& confusion, int64_t classes);

// Of samples that each have a score and may be positive, as scikit-learn finds it; none without a positive one.
std::optional<double> average_precision(std::vector<std::pair<float, bool>> samples);

std::optional<double> mean_of_known(const std::vector<std::optional<double>>& values);

}  // namespace convoy::parallel
