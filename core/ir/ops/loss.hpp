#pragma once

// A loss is where backward starts: it writes the gradient of its input, and every Total. It divides that
// gradient by the batch's samples. A weighted mean needs the weights of all micro-batches, so the update finishes it.
//
// Float targets are in C, H, W order, and a mask is a float target that holds class numbers.

#include <vector>

#include "core/ir/op.hpp"

namespace convoy::ir {

// Softmax and cross-entropy on scores [samples][classes] and a Label for each sample.
struct CrossEntropy {
  int samples, classes;
  double label_smoothing;
  ValueId scores, labels, dscores, totals;

  static constexpr auto plain_name = "plain_cross_entropy";
  Operands operands() const;
  std::string describe() const;
  void plain(Recipe& recipe, const KernelContext& context) const;
};

// A sample's loss is the mean over its outputs. Targets are f32 in every graph.
struct SquaredError {
  int samples, outputs;
  ValueId y, targets, dy, totals;

  static constexpr auto plain_name = "plain_squared_error";
  Operands operands() const;
  std::string describe() const;
  void plain(Recipe& recipe, const KernelContext& context) const;
};

// Quadratic up to an error of `delta` and linear beyond it. With a delta of 0 it is the absolute error.
struct HuberError {
  Extent extent;
  double delta;
  ValueId y, targets, dy, totals;

  static constexpr auto plain_name = "plain_huber_error";
  Operands operands() const;
  std::string describe() const;
  void plain(Recipe& recipe, const KernelContext& context) const;
};

// The next two may add `dice` times a Dice loss. It is found for each sample, so that it does not depend on how a batch
// is cut, and a sample counts in it as much as it does in the cross-entropy. Under a `focal_gamma` above 0, each term
// of the cross-entropy is scaled by (1 - p) to that power, where p is the probability that its target gets.

// Softmax and cross-entropy at each pixel, which leaves out config::no_class. `labels` are masks, or Labels if a sample
// has one pixel.
struct WeightedCrossEntropy {
  Extent extent;
  double label_smoothing, dice;
  std::vector<double> class_weights;  // empty for equal ones
  double focal_gamma = 0;
  ValueId scores, labels, dscores, totals;

  // Scaling all weights alike leaves the weighted mean as it is, and a mean of 1 keeps gradients at their usual size.
  std::vector<double> scaled_weights() const;

  static constexpr auto plain_name = "plain_weighted_cross_entropy";
  Operands operands() const;
  std::string describe() const;
  void plain(Recipe& recipe, const KernelContext& context) const;
};

// As a kernel's WEIGHTS.
std::string weight_list(const KernelContext& context, const std::vector<double>& weights);

// Sigmoid and cross-entropy on each score, which leaves out negative targets.
struct BinaryCrossEntropy {
  Extent extent;
  double dice;
  std::vector<double> pos_weight;  // empty, one, or one for each channel
  double focal_gamma = 0;
  ValueId scores, targets, dscores, totals;

  static constexpr auto plain_name = "plain_binary_cross_entropy";
  Operands operands() const;
  std::string describe() const;
  void plain(Recipe& recipe, const KernelContext& context) const;
};

// All that validation needs of a pixel's scores, so that they can stay on the device.
struct PixelVerdict {
  float cell;  // label * classes + predicted class, or config::no_class
  float loss;
};

struct ScorePixels {
  Extent extent;
  bool binary;  // one logit stands for two classes
  ValueId scores, masks, verdicts;

  static constexpr auto plain_name = "plain_score_pixels";
  Operands operands() const;
  std::string describe() const;
  void plain(Recipe& recipe, const KernelContext& context) const;
};

}  // namespace convoy::ir
