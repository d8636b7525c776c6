#include "parallel/step/scoring.hpp"

#include <algorithm>
#include <cmath>

namespace convoy::parallel {
namespace {

// The matrix of 21,000 classes would take gigabytes.
constexpr int64_t most_classes_in_confusion = 4096;

}  // namespace

SampleScore score_sample(config::LossType loss, std::span<const float> scores, const data::Dataset& dataset,
                         int64_t index) {
  SampleScore score;
  std::vector<float> target(loss == config::LossType::mse ? scores.size() : 0);
  if (dataset.info().target_width > 0) {
    dataset.read_target(index, target);
  } else {
    score.label = dataset.label(index);
    score.predicted = static_cast<int32_t>(std::max_element(scores.begin(), scores.end()) - scores.begin());
    const float own = scores[score.label];
    for (int other = 0; other < std::ssize(scores); ++other) {
      score.place += scores[other] > own || (scores[other] == own && other < score.label) ? 1 : 0;
    }
    if (std::isnan(own)) score.place = INT32_MAX;
    if (!target.empty()) target[score.label] = 1;
  }
  double sum = 0;
  if (loss == config::LossType::mse) {
    for (size_t i = 0; i < scores.size(); ++i) sum += std::pow(double{scores[i]} - target[i], 2);
    score.loss = sum / static_cast<double>(scores.size());
    return score;
  }
  const double highest = scores[score.predicted];
  for (const float value : scores) sum += std::exp(value - highest);
  score.loss = std::log(sum) + highest - scores[score.label];
  return score;
}

Evaluation summarize_scores(const std::vector<SampleScore>& scores, int64_t classes) {
  Evaluation evaluation{.samples = std::ssize(scores)};
  if (classes <= most_classes_in_confusion) evaluation.confusion.resize(classes * classes);
  double first = 0, top_five = 0;
  for (const SampleScore& score : scores) {
    evaluation.loss += score.loss;
    first += score.place < 1 ? 1 : 0;
    top_five += score.place < 5 ? 1 : 0;
    if (!evaluation.confusion.empty()) ++evaluation.confusion[score.label * classes + score.predicted];
  }
  const auto samples = static_cast<double>(scores.size());
  evaluation.loss /= samples;
  if (classes == 0) return evaluation;
  evaluation.accuracy = first / samples;
  evaluation.top5_accuracy = top_five / samples;
  return evaluation;
}

}  // namespace convoy::parallel
