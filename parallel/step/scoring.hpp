#pragma once

#include "core/data/dataset.hpp"
#include "parallel/step/reports.hpp"

namespace convoy::parallel {

struct SampleScore {
  double loss = 0;
  int32_t label = 0, predicted = 0;
  int64_t place = 0;  // of the true class among the scores, from 0
};

// `scores` come before any final softmax under cross-entropy. There is no label smoothing.
SampleScore score_sample(config::LossType loss, std::span<const float> scores, const data::Dataset& dataset,
                         int64_t index);

// Adds in the samples' order, so the result does not depend on who scored them. `classes` is 0 for float targets.
Evaluation summarize_scores(const std::vector<SampleScore>& scores, int64_t classes);

}  // namespace convoy::parallel
