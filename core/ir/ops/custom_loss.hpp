#pragma once

#include "core/ir/op.hpp"

namespace convoy::ir {

// A user's loss of one sample, in the frame of kernels/common/custom_loss.cl. It keeps the conventions of loss.hpp.
struct CustomLoss {
  int samples, outputs;
  std::string source;
  bool has_classes;  // `labels` are Labels, and not float targets
  ValueId y, labels, dy, totals;

  static constexpr auto plain_name = "plain_custom_loss";
  Operands operands() const;
  std::string describe() const;
  void plain(Recipe& recipe, const KernelContext& context) const;
};

}  // namespace convoy::ir
