#pragma once

// A loss is where backward starts: it writes the gradient of its input, and every Total.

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

}  // namespace convoy::ir
