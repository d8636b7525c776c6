#pragma once

#include "core/ir/op.hpp"

namespace convoy::ir {

// `moments` is [samples][groups][2]: the mean and the biased variance.
struct GroupNormalize {
  Extent extent;
  int groups;
  double eps;
  ValueId x, scale, shift, y = new_value, moments = new_value;

  static constexpr auto plain_name = "plain_group_normalize";
  Operands operands() const;
  std::string describe() const;
  void backward(Backward& pass, ValueId dy);
  void plain(Recipe& recipe, const KernelContext& context) const;
};

struct GroupNormalizeGradient {
  Extent extent;
  int groups;
  double eps;
  ValueId dy, x, moments, scale, dx /* optional */, dscale /* optional */, dshift /* optional */;

  static constexpr auto plain_name = "plain_group_normalize_gradient";
  Operands operands() const;
  std::string describe() const;
  void plain(Recipe& recipe, const KernelContext& context) const;
};

}  // namespace convoy::ir
