#pragma once

#include "core/ir/op.hpp"

namespace convoy::ir {

struct Convolve {
  ConvShape shape;
  ValueId x, weight, bias /* optional */, y = new_value;

  static constexpr auto plain_name = "direct_forward";
  Operands operands() const;
  std::string describe() const { return "convolve " + text_of(shape) + note(bias, "bias"); }
  double flops() const { return shape.flops(); }
  void backward(Backward& pass, ValueId dy);
  void plain(Recipe& recipe, const KernelContext& context) const;
};

// Also the forward pass of a transposed convolution.
struct ConvDataGradient {
  ConvShape shape;
  ValueId dy, weight, dx = new_value;

  static constexpr auto plain_name = "direct_data_gradient";
  Operands operands() const;
  std::string describe() const { return "data_gradient " + text_of(shape); }
  double flops() const { return shape.flops(); }
  void backward(Backward& pass, ValueId gradient);
  void plain(Recipe& recipe, const KernelContext& context) const;
};

struct ConvWeightGradient {
  ConvShape shape;
  ValueId x, dy, dweight, dbias /* optional */;

  static constexpr auto plain_name = "direct_weight_gradient";
  Operands operands() const;
  std::string describe() const { return "weight_gradient " + text_of(shape) + note(dbias, "bias"); }
  double flops() const { return shape.flops(); }
  void plain(Recipe& recipe, const KernelContext& context) const;
};

// Null if the op is none of the three.
const ConvShape* conv_shape_of(const Op& op);

namespace plain {
// Does nothing for an op without a bias.
void append_bias_gradient(Recipe& recipe, const KernelContext& context, const ConvWeightGradient& op);
}  // namespace plain

}  // namespace convoy::ir
