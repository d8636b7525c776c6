#pragma once

#include <functional>

#include "core/ir/ops/matmul.hpp"

namespace convoy::ir {
namespace plain {

// In place.
void append_softmax(Recipe& recipe, const KernelContext& context, const Argument& memory, int64_t rows, int width);
void append_softmax_gradient(Recipe& recipe, const KernelContext& context, const Argument& dy, const Argument& y,
                             int64_t rows, int width);

// What attention's recipes are made of. A variant may bring faster ones.
struct AttentionKernels {
  AppendProducts products = append_products;
  std::function<decltype(append_softmax)> softmax = append_softmax;
  std::function<decltype(append_softmax_gradient)> softmax_gradient = append_softmax_gradient;
};

}  // namespace plain

// Self-attention, softmax(scale * q k') v, for each head. A sample of `extent` holds `height` sequences of `width`
// tokens. A token's channels are [heads][depth] in `y`, and [q, k, v][heads][depth] in `qkv`.
struct Attend {
  Extent extent;
  int heads;
  double scale;
  ValueId qkv, y = new_value;
  ValueId log_sums = no_value;  // optional: the logarithm of each softmax's divisor, as [sequences][heads][tokens]

  static constexpr auto plain_name = "plain_attend";
  Operands operands() const;
  std::string describe() const;
  double flops() const { return 4.0 * static_cast<double>(extent.count()) * extent.width; }
  void backward(Backward& pass, ValueId dy);
  void plain(Recipe& recipe, const KernelContext& context, const plain::AttentionKernels& kernels = {}) const;
};

// It finds the probabilities again, so that no tokens x tokens matrix lives from one pass to the other.
struct AttendGradient {
  Extent extent;
  int heads;
  double scale;
  ValueId dy, qkv, dqkv = new_value;
  ValueId y = no_value, log_sums = no_value;  // optional: both of the forward pass's results, which spare it two sums

  static constexpr auto plain_name = "plain_attend_gradient";
  Operands operands() const;
  std::string describe() const;
  double flops() const { return 10.0 * static_cast<double>(extent.count()) * extent.width; }
  void plain(Recipe& recipe, const KernelContext& context, const plain::AttentionKernels& kernels = {}) const;
};

}  // namespace convoy::ir
