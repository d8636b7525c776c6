#pragma once

#include "core/ir/op.hpp"

namespace convoy::ir {

// `choice` (optional, max only; u8, or i32 above 256 taps): for each output, the first tap that holds the maximum.
// A NaN wins. Padding never does, and it counts in an average. Global pooling is a window of the whole image.
// `picked` (optional, max only) gets the values at those taps of `source`, the input of the Normalize that made x.
struct Pool {
  PoolShape shape;
  ValueId x, y = new_value, choice = no_value, source = no_value, picked = no_value;

  static constexpr auto plain_name = "plain_pool";
  Operands operands() const;
  std::string describe() const;
  void backward(Backward& pass, ValueId dy);
  void plain(Recipe& recipe, const KernelContext& context) const;
};

struct PoolGradient {
  PoolShape shape;
  ValueId dy, choice /* max only */, dx = new_value;

  static constexpr auto plain_name = "plain_pool_gradient";
  Operands operands() const;
  std::string describe() const;
  void plain(Recipe& recipe, const KernelContext& context) const;
};

}  // namespace convoy::ir
