#pragma once

#include "core/ir/op.hpp"

namespace convoy::ir {

// Along an axis, output i of n is made from the m inputs as in PyTorch. The order is that of plain/resample.cl.
enum class Resampling {
  area,              // the mean of inputs [floor(i m / n), ceil((i + 1) m / n)): adaptive average pooling
  nearest,           // input floor(i m / n)
  bilinear,          // between the two inputs around (i + 0.5) m / n - 0.5
  aligned_bilinear,  // between the two around i (m - 1) / (n - 1)
};

struct ResampleShape {
  Resampling mode;
  Extent input, output;
};

// How much of input `from` of `inputs` is in output `to` of `outputs`.
double resampling_weight(Resampling mode, int64_t from, int64_t inputs, int64_t to, int64_t outputs);

struct Resample {
  ResampleShape shape;
  ValueId x, y = new_value;

  static constexpr auto plain_name = "plain_resample";
  Operands operands() const { return {in(x, shape.input), out(y, shape.output)}; }
  std::string describe() const;
  void backward(Backward& pass, ValueId dy);
  void plain(Recipe& recipe, const KernelContext& context) const;
};

struct ResampleGradient {
  ResampleShape shape;
  ValueId dy, dx = new_value;

  static constexpr auto plain_name = "plain_resample_gradient";
  Operands operands() const { return {in(dy, shape.output), out(dx, shape.input)}; }
  std::string describe() const;
  void plain(Recipe& recipe, const KernelContext& context) const;
};

}  // namespace convoy::ir
