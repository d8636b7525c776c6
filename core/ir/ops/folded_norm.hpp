#pragma once

// A 1x1 convolution x = W a and the batch norm after it, trained without ever storing x. Since x is linear in a, its
// moments and every backward sum over it follow from sums of products of a, which is the smaller tensor where the
// convolution widens. With m and C the mean and the covariance of a over its n live rows, for each filter w:
//
//   forward    v = C w,  r = 1 / sqrt(w.v + eps),  f = scale r,  y = (f w).a + shift - (f w).m
//   backward   s = sum(dy),  p = sum(dy a) - s m,  dshift = s,  dscale = r w.p,  dw = f (p - r dscale v)
//              da = sum over filters of f w (dy - s / n - r dscale w.(a - m) / n)
//
// So y is a convolution of a, and da is a data gradient plus another convolution of a, the "correction".

#include "core/ir/recipe.hpp"

namespace convoy::ir {

struct FoldedShape {
  int filters = 1, channels = 1;
  int64_t pixels = 1;  // of a sample

  int64_t weights() const { return int64_t{filters} * channels; }
};

// Makes the convolution that gives y. `products` is sum(a a), [channels][channels], and `sums` is sum(a).
// `covariances` gets each v, and `inverse_deviations` each r. The updates are Normalize's.
struct FoldMoments {
  FoldedShape size;
  double eps;
  ValueId weight, products, sums, scale, shift;
  ValueId folded_weight, folded_bias, covariances, inverse_deviations, mean_update, variance_update;

  static constexpr auto plain_name = "plain_fold_moments";
  Operands operands() const;
  std::string describe() const;
  void plain(Recipe& recipe, const KernelContext& context) const;
};

// `dy_products` is sum(dy a), [filters][channels], and `dy_sums` is sum(dy). The correction's weight and bias are
// optional together, and dscale and dshift each.
struct FoldMomentsGradient {
  FoldedShape size;
  ValueId weight, sums, covariances, inverse_deviations, scale, dy_products, dy_sums;
  ValueId dweight, dscale, dshift, correction_weight, correction_bias;

  static constexpr auto plain_name = "plain_fold_moments_gradient";
  Operands operands() const;
  std::string describe() const;
  void plain(Recipe& recipe, const KernelContext& context) const;
};

// FOLD_PARAMETERS and FOLD_GRADIENT_PARAMETERS of kernels/common/folded_norm.cl. The scratch is a real for each filter.
Arguments fold_arguments(const KernelContext& context, const FoldMoments& op);
Arguments fold_arguments(const KernelContext& context, const FoldMomentsGradient& op, Scratch slopes);

}  // namespace convoy::ir
