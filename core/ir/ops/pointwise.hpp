#pragma once

#include "core/ir/op.hpp"

namespace convoy::ir {

// A function of one value x, with up to two constants.
struct Formula {
  enum class Kind {
    affine,  // a x + b
    power,   // x to the a
    exp,
    log,
    erf,
    clamp,  // to a..b
    leaky,  // x, or a x below 0
    softplus,
    step,  // 1 above 0, else 0
  };

  Kind kind = Kind::affine;
  double a = 1, b = 0;
};

struct Pointwise {
  Formula formula;
  Extent extent;
  ValueId x, y = new_value;

  static constexpr auto plain_name = "plain_pointwise";
  Operands operands() const { return {in(x, extent), out(y, extent)}; }
  std::string describe() const;
  void backward(Backward& pass, ValueId dy);
  void plain(Recipe& recipe, const KernelContext& context) const;
};

struct PointwiseGradient {
  Formula formula;
  Extent extent;
  ValueId dy, x, dx = new_value;

  static constexpr auto plain_name = "plain_pointwise_gradient";
  Operands operands() const { return {in(dy, extent), in(x, extent), out(dx, extent)}; }
  std::string describe() const;
  void plain(Recipe& recipe, const KernelContext& context) const;
};

// Whether it is one of these two, with a formula that is not finite everywhere.
bool needs_positive_input(const Op& op);

}  // namespace convoy::ir
