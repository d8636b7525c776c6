#include "parallel/step/scoring.hpp"

#include <algorithm>
#include <cmath>

#include "core/ir/ops/loss.hpp"
#include "core/layers/targets.hpp"
#include "parallel/comm/bytes.hpp"
#include "parallel/step/metrics.hpp"

namespace convoy::parallel {
namespace {

using config::LossType;

constexpr int64_t mask_examples = 4;
constexpr size_t verdict_floats = sizeof(ir::PixelVerdict) / sizeof(float);

double softplus(double x) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }

double elementwise_loss(const config::LossSpec& loss, double score, double target) {
  const double error = std::abs(score - target);
  switch (loss.type) {
    case LossType::binary_cross_entropy:
      return (1 - target) * softplus(score) + target * softplus(-score);
    case LossType::l1:
      return error;
    case LossType::huber:
      return error < loss.delta ? error * error / 2 : loss.delta * (error - loss.delta / 2);
    default:
      return error * error;
  }
}

SampleScore score_class(std::span<const float> scores, int label) {
  SampleScore score{.label = label};
  score.predicted = static_cast<int32_t>(std::max_element(scores.begin(), scores.end()) - scores.begin());
  const float own = scores[label];
  for (int other = 0; other < std::ssize(scores); ++other) {
    score.place += scores[other] > own || (scores[other] == own && other < label) ? 1 : 0;
  }
  if (std::isnan(own)) score.place = INT32_MAX;
  const double highest = scores[score.predicted];
  double sum = 0;
  for (const float value : scores) sum += std::exp(value - highest);
  score.loss = std::log(sum) + highest - own;
  score.probability = 1 / sum;
  return score;
}

void summarize_classes(const std::vector<SampleScore>& scores, int64_t classes, Evaluation& evaluation) {
  if (classes <= most_classes_in_confusion) evaluation.confusion.resize(classes * classes);
  evaluation.classes.resize(classes);
  double counted = 0, first = 0, top_five = 0;
  for (const SampleScore& score : scores) {
    if (score.counted == 0) continue;
    ++counted;
    first += score.place < 1 ? 1 : 0;
    top_five += score.place < 5 ? 1 : 0;
    ++evaluation.classes[score.label].samples;
    ++evaluation.classes[score.predicted].predicted;
    evaluation.classes[score.label].correct += score.place < 1 ? 1 : 0;
    if (!evaluation.confusion.empty()) ++evaluation.confusion[score.label * classes + score.predicted];
  }
  evaluation.accuracy = first / counted;
  evaluation.top5_accuracy = top_five / counted;
}

template <typename T>
std::vector<T> gather_parts(Communicator& communicator, const std::vector<std::vector<T>>& parts) {
  std::vector<T> whole;
  for (const std::vector<T>& part : parts) whole.insert(whole.end(), part.begin(), part.end());
  return gather_values(communicator, whole);
}

}  // namespace

Scorer::Scorer(const config::LossSpec& loss, base::ImageShape output, const data::Dataset& dataset, size_t replicas)
    : loss_(loss),
      dataset_(dataset),
      target_(layers::target_for(output, loss.type)),
      ranks_tags_(loss.type == LossType::binary_cross_entropy && !target_.has_pixels()),
      classes_(target_.is_mask() || dataset.info().target.is_label() || (ranks_tags_ && output.channels == 1)
                   ? layers::classes_of(output, loss.type)
                   : 0),
      scores_(replicas),
      tags_(replicas),
      pixel_confusion_(target_.is_mask() ? classes_ * classes_ : 0) {}

void Scorer::add(int replica, int64_t index, std::span<const float> values) {
  std::vector<SampleScore>& scores = scores_[replica];
  if (target_.is_mask()) {
    scores.push_back(score_pixels(values));
    if (index < mask_examples) keep_example(index, values);
  } else if (dataset_.info().target.is_label() && dataset_.label(index) == config::no_class) {
    scores.push_back({.counted = 0});
  } else {
    scores.push_back(target_.is_label() ? score_class(values, dataset_.label(index))
                                        : score_floats(replica, index, values));
  }
  scores.back().index = index;
}

SampleScore Scorer::score_pixels(std::span<const float> verdicts) {
  SampleScore score{.counted = 0};
  for (size_t at = 0; at < verdicts.size(); at += verdict_floats) {
    const ir::PixelVerdict verdict{verdicts[at], verdicts[at + 1]};
    if (verdict.cell < 0) continue;
    ++pixel_confusion_[static_cast<size_t>(verdict.cell)];
    ++score.counted;
    score.loss += verdict.loss;
  }
  return score;
}

void Scorer::keep_example(int64_t index, std::span<const float> verdicts) {
  MaskExample& example = examples_.emplace_back(MaskExample{index});
  for (size_t at = 0; at < verdicts.size(); at += verdict_floats) {
    const auto cell = static_cast<int64_t>(verdicts[at]);
    example.truth.push_back(static_cast<float>(cell < 0 ? cell : cell / classes_));
    example.predicted.push_back(static_cast<float>(cell < 0 ? cell : cell % classes_));
  }
}

SampleScore Scorer::score_floats(int replica, int64_t index, std::span<const float> scores) {
  std::vector<float> target(scores.size());
  data::read_as_floats(dataset_, index, target);
  SampleScore score;
  if (classes_ > std::ssize(scores)) {
    score = {.label = target[0] > 0.5F ? 1 : 0, .predicted = scores[0] > 0 ? 1 : 0};
    score.place = score.label != score.predicted ? 1 : 0;
    score.probability = 1 / (1 + std::exp(-std::abs(scores[0])));
  } else if (classes_ > 0) {
    score = score_class(scores, dataset_.label(index));
    score.probability = 0;
  }
  double sum = 0;
  for (size_t i = 0; i < scores.size(); ++i) {
    sum += elementwise_loss(loss_, scores[i], target[i]);
    if (ranks_tags_) tags_[replica].push_back({scores[i], target[i]});
  }
  score.loss = sum / static_cast<double>(scores.size());
  return score;
}

Evaluation Scorer::summarize(Communicator& communicator) const {
  const std::vector<SampleScore> scores = gather_parts(communicator, scores_);
  Evaluation evaluation{.samples = std::ssize(scores), .scores = scores};
  int64_t counted = 0;
  for (const SampleScore& score : scores) {
    evaluation.loss += score.loss;
    counted += score.counted;
  }
  evaluation.loss /= static_cast<double>(counted);
  if (target_.is_mask()) {
    const std::vector<int64_t> by_rank = gather_values(communicator, pixel_confusion_);
    evaluation.confusion.resize(pixel_confusion_.size());
    for (size_t at = 0; at < by_rank.size(); ++at) evaluation.confusion[at % pixel_confusion_.size()] += by_rank[at];
    evaluation.classes = class_counts(evaluation.confusion, classes_);
    int64_t correct = 0;
    for (const ClassCounts& counts : evaluation.classes) correct += counts.correct;
    evaluation.accuracy = static_cast<double>(correct) / static_cast<double>(counted);
    evaluation.class_iou = intersection_over_union(evaluation.confusion, classes_);
    evaluation.mean_iou = mean_of_known(evaluation.class_iou);
    evaluation.examples = examples_;
  } else if (classes_ > 0) {
    summarize_classes(scores, classes_, evaluation);
  }
  if (evaluation.accuracy) {
    evaluation.balanced_accuracy = balanced_accuracy(evaluation.classes);
    evaluation.macro_f1 = macro_f1(evaluation.classes);
  }
  if (!ranks_tags_) return evaluation;
  const std::vector<Ranked> tags = gather_parts(communicator, tags_);
  const auto width = static_cast<size_t>(target_.shape.channels);
  for (size_t tag = 0; tag < width; ++tag) {
    std::vector<std::pair<float, bool>> samples;
    for (size_t at = tag; at < tags.size(); at += width) samples.emplace_back(tags[at].score, tags[at].target > 0.5F);
    evaluation.average_precision.push_back(average_precision(std::move(samples)));
  }
  evaluation.mean_average_precision = mean_of_known(evaluation.average_precision);
  return evaluation;
}

}  // namespace convoy::parallel
