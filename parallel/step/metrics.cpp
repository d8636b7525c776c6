#include "parallel/step/metrics.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

namespace convoy::parallel {
namespace {

double ratio(int64_t part, int64_t whole) {
  return whole > 0 ? static_cast<double>(part) / static_cast<double>(whole) : 0;
}

}  // namespace

double ClassCounts::precision() const { return ratio(correct, predicted); }

double ClassCounts::recall() const { return ratio(correct, samples); }

double ClassCounts::f1() const { return ratio(2 * correct, samples + predicted); }

std::vector<ClassCounts> class_counts(const std::vector<int64_t>& confusion, int64_t classes) {
  std::vector<ClassCounts> counts(classes);
  for (int64_t label = 0; label < classes; ++label) {
    counts[label].correct = confusion[label * classes + label];
    for (int64_t predicted = 0; predicted < classes; ++predicted) {
      counts[label].samples += confusion[label * classes + predicted];
      counts[predicted].predicted += confusion[label * classes + predicted];
    }
  }
  return counts;
}

std::optional<double> balanced_accuracy(const std::vector<ClassCounts>& classes) {
  std::vector<std::optional<double>> recalls;
  for (const ClassCounts& one : classes) {
    if (one.samples > 0) recalls.emplace_back(one.recall());
  }
  return mean_of_known(recalls);
}

std::optional<double> macro_f1(const std::vector<ClassCounts>& classes) {
  std::vector<std::optional<double>> scores;
  for (const ClassCounts& one : classes) {
    if (one.samples + one.predicted > 0) scores.emplace_back(one.f1());
  }
  return mean_of_known(scores);
}

std::vector<std::optional<double>> intersection_over_union(const std::vector<int64_t>& confusion, int64_t classes) {
  std::vector<std::optional<double>> ratios(classes);
  for (int64_t c = 0; c < classes; ++c) {
    const int64_t common = confusion[c * classes + c];
    int64_t either = -common;
    for (int64_t other = 0; other < classes; ++other) {
      either += confusion[c * classes + other] + confusion[other * classes + c];
    }
    if (either > 0) ratios[c] = static_cast<double>(common) / static_cast<double>(either);
  }
  return ratios;
}

std::optional<double> average_precision(std::vector<std::pair<float, bool>> samples) {
  if (std::ranges::any_of(samples, [](const auto& sample) { return std::isnan(sample.first); })) return NAN;
  std::ranges::sort(samples, std::greater<>());
  double sum = 0, positives = 0, positives_above = 0;
  for (size_t i = 0; i < samples.size(); ++i) {
    positives += samples[i].second ? 1 : 0;
    // Equal scores pass a threshold together.
    if (i + 1 < samples.size() && samples[i + 1].first == samples[i].first) continue;
    sum += (positives - positives_above) * positives / static_cast<double>(i + 1);
    positives_above = positives;
  }
  return positives > 0 ? std::optional(sum / positives) : std::nullopt;
}

std::optional<double> mean_of_known(const std::vector<std::optional<double>>& values) {
  double sum = 0, count = 0;
  for (const std::optional<double>& value : values) {
    sum += value.value_or(0);
    count += value ? 1 : 0;
  }
  return count > 0 ? std::optional(sum / count) : std::nullopt;
}

}  // namespace convoy::parallel
