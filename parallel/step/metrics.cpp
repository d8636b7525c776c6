#include "parallel/step/metrics.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

namespace convoy::parallel {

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
