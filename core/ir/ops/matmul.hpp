#pragma once

#include "core/ir/recipe.hpp"

namespace convoy::ir {
namespace plain {

// Matrices on two levels, as the heads within sequences. All but `memory` count elements.
struct Matrices {
  Argument memory;
  int offset = 0, outer_stride = 0, inner_stride = 0, row_stride = 0, column_stride = 1;

  Arguments arguments() const { return {memory, offset, outer_stride, inner_stride, row_stride, column_stride}; }
  Matrices transposed() const { return {memory, offset, outer_stride, inner_stride, column_stride, row_stride}; }
};

struct Products {
  int64_t outer;
  int inner, rows, columns, depth;
  double scale = 1;

  Arguments arguments() const { return {inner, rows, columns, depth, static_cast<float>(scale)}; }  // for f32 kernels
};

// c = scale * a b
void append_products(Recipe& recipe, const KernelContext& context, const Products& sizes, const Matrices& a,
                     const Matrices& b, const Matrices& c);
// A variant may bring a faster one.
using AppendProducts = decltype(&append_products);

}  // namespace plain

// Products of two activations. A product with weights is a Convolve.
// Each sample of `extent` holds `height` results of `width` rows and `channels` columns. An operand that is flipped
// lies in memory as its transpose.
struct MatMul {
  Extent extent;
  int depth;
  bool flip_a = false, flip_b = false;
  ValueId a, b, y = new_value;

  static constexpr auto plain_name = "plain_matmul";
  Operands operands() const;
  std::string describe() const;
  double flops() const { return 2.0 * static_cast<double>(extent.count()) * depth; }
  void backward(Backward& pass, ValueId dy);
  void plain(Recipe& recipe, const KernelContext& context, plain::AppendProducts append = plain::append_products) const;
};

}  // namespace convoy::ir
