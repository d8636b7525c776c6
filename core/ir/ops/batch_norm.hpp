#pragma once

#include "core/ir/recipe.hpp"

namespace convoy::ir {

// `moments` is [3][channels]: the mean, the biased variance and the number of values (0, 0, 0 with no live sample).
struct Moments {
  Extent extent;
  ValueId x, moments = new_value;

  static constexpr auto plain_name = "plain_moments";
  Operands operands() const;
  std::string describe() const { return "moments " + text_of(extent); }
  void plain(Recipe& recipe, const KernelContext& context) const;
};

// The moments of two tensors that are joined by channel, from those of each.
struct JoinMoments {
  int first_channels, second_channels;
  ValueId first, second, moments = new_value;

  static constexpr auto plain_name = "plain_join_moments";
  Operands operands() const;
  std::string describe() const;
  void plain(Recipe& recipe, const KernelContext& context) const;
};

// Running statistics as moments, for a frozen or inferring batch norm.
struct LoadMoments {
  int channels;
  ValueId running_mean, running_variance, moments = new_value;

  static constexpr auto plain_name = "plain_load_moments";
  Operands operands() const;
  std::string describe() const { return "load_moments " + std::to_string(channels); }
  void plain(Recipe& recipe, const KernelContext& context) const;
};

// y = (x - mean) / sqrt(variance + eps) * scale + shift. Its gradient rule covers the way through the moments too.
// The optional updates are the running statistics' "gradients", [channels + 1]: live * mean (or unbiased variance),
// then live itself. They are all 0 where the moments count fewer than two values.
struct Normalize {
  Extent extent;
  double eps;
  ValueId x, moments, scale, shift, y = new_value, mean_update = no_value, variance_update = no_value;

  static constexpr auto plain_name = "plain_normalize";
  Operands operands() const;
  std::string describe() const { return "normalize " + text_of(extent) + note(mean_update, "updates"); }
  void backward(Backward& pass, ValueId dy);
  void plain(Recipe& recipe, const KernelContext& context) const;
};

// `sums` is [2][channels]: of dy, and of dy * normalised x. The optional dshift and dscale get the same two rows.
struct NormalizeSums {
  Extent extent;
  double eps;
  ValueId dy, x, moments, sums, dscale = no_value, dshift = no_value;

  static constexpr auto plain_name = "plain_normalize_sums";
  Operands operands() const;
  std::string describe() const {
    return "normalize_sums " + text_of(extent) + note(dscale, "dscale") + note(dshift, "dshift");
  }
  void plain(Recipe& recipe, const KernelContext& context) const;
};

// Without `sums` (optional), the moments are constants: dx = dy * scale / sqrt(variance + eps).
struct NormalizeGradient {
  Extent extent;
  double eps;
  ValueId dy, x, moments, scale, sums, dx = new_value;

  static constexpr auto plain_name = "plain_normalize_gradient";
  Operands operands() const;
  std::string describe() const { return "normalize_gradient " + text_of(extent) + note(sums, "sums"); }
  void plain(Recipe& recipe, const KernelContext& context) const;
};

// Not a kernel: the plan pauses here while the replicas merge `value` in place.
struct Exchange {
  enum class Merge { moments, sum } merge;
  ValueId value;

  Operands operands() const;
  std::string describe() const { return merge == Merge::sum ? "exchange sums" : "exchange moments"; }
};

// A convolution's weight and bias with an inferring batch norm folded in. `weight` has the real type.
struct FoldNormalization {
  int channels;
  int64_t filter_size;
  double eps;
  ValueId weight, bias /* optional */, running_mean, running_variance, scale, shift;
  ValueId folded_weight = new_value, folded_bias = new_value;

  static constexpr auto plain_name = "plain_fold_normalization";
  Operands operands() const;
  std::string describe() const;
  void plain(Recipe& recipe, const KernelContext& context) const;
};

namespace plain {
// Finishes `op` from `partials`, [slices][2][channels]: for each run of `slice_rows` rows, the mean of its live rows
// and their sum of squared distances from it. A slice with no live row is not read.
void append_moments_merge(Recipe& recipe, const KernelContext& context, const Moments& op, Scratch partials,
                          int64_t slice_rows);
}  // namespace plain

}  // namespace convoy::ir
