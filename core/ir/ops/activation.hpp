#pragma once

#include "core/ir/op.hpp"

namespace convoy::ir {

// The order is that of ACTIVATION_* in kernels/common/activation.cl.
enum class Activation { relu, relu6, leaky_relu, sigmoid, tanh, silu, gelu, hard_sigmoid, hard_swish };

constexpr bool gradient_needs_input(Activation function) { return function >= Activation::silu; }

// `mask` (optional, u8, relu and relu6 only): bit i % 8 of byte i / 8 is set where element i passes a gradient.
struct Activate {
  Activation function;
  Extent extent;
  ValueId x, y = new_value, mask = no_value;

  static constexpr auto plain_name = "plain_activate";
  Operands operands() const { return {in(x, extent), out(y, extent), out(mask, extent, Content::mask)}; }
  std::string describe() const;
  void backward(Backward& pass, ValueId dy);
  void plain(Recipe& recipe, const KernelContext& context) const;
};

// Takes either `saved` (the forward op's x if gradient_needs_input, else its y) or `mask`.
struct ActivateGradient {
  Activation function;
  Extent extent;
  ValueId dy, saved, dx = new_value, mask = no_value;

  static constexpr auto plain_name = "plain_activate_gradient";
  Operands operands() const {
    return {in(dy, extent), in(saved, extent, Content::saved), in(mask, extent, Content::mask), out(dx, extent)};
  }
  std::string describe() const;
  void plain(Recipe& recipe, const KernelContext& context) const;
};

}  // namespace convoy::ir
