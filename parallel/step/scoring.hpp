#pragma once

#include "core/data/dataset.hpp"
#include "parallel/comm/communicator.hpp"
#include "parallel/step/reports.hpp"

namespace convoy::parallel {

// A validation pass's results, from the scores of one sample after another. The loss has no smoothing, weights or Dice
// term.
class Scorer {
 public:
  Scorer(const config::LossSpec& loss, base::ImageShape output, const data::Dataset& dataset, size_t replicas);

  // `values` are the outputs, before any final softmax under cross-entropy. For masks they are ir::PixelVerdicts.
  void add(int replica, int64_t index, std::span<const float> values);

  // Collective. It adds in the samples' order, so the result does not depend on who scored them.
  Evaluation summarize(Communicator& communicator) const;

 private:
  struct Ranked {
    float score, target;
  };

  SampleScore score_pixels(std::span<const float> verdicts);
  void keep_example(int64_t index, std::span<const float> verdicts);
  SampleScore score_floats(int replica, int64_t index, std::span<const float> scores);

  const config::LossSpec& loss_;
  const data::Dataset& dataset_;
  const config::TargetInfo target_;
  const bool ranks_tags_;
  const int64_t classes_;                         // 0 where a sample has no one class
  std::vector<std::vector<SampleScore>> scores_;  // by replica
  std::vector<std::vector<Ranked>> tags_;         // by replica: [sample][tag]
  std::vector<int64_t> pixel_confusion_;
  std::vector<MaskExample> examples_;
};

}  // namespace convoy::parallel
