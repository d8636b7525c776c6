#pragma once

#include "core/ir/op.hpp"

namespace convoy::ir {

// Over the channels at each position.
struct LayerNormalize {
  Extent extent;
  double eps;
  ValueId x, scale, shift, y = new_value;

  static constexpr auto plain_name = "plain_layer_normalize";
  Operands operands() const;
  std::string describe() const { return "layer_normalize " + text_of(extent); }
  void backward(Backward& pass, ValueId dy);
  void plain(Recipe& recipe, const KernelContext& context) const;
};

// It finds the moments again, since it reads each row anyway.
struct LayerNormalizeGradient {
  Extent extent;
  double eps;
  ValueId dy, x, scale, dx /* optional */, dscale /* optional */, dshift /* optional */;

  static constexpr auto plain_name = "plain_layer_normalize_gradient";
  Operands operands() const;
  std::string describe() const;
  void plain(Recipe& recipe, const KernelContext& context) const;
};

}  // namespace convoy::ir
