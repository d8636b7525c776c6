#pragma once

// The plain way to do each op. Each function adds launches to a recipe, so any variant can leave a part of its work
// to one of them.

#include "core/backends/variant.hpp"

namespace convoy::backends::plain {

void append(Recipe& recipe, const Site& site, const Convolve& op);
void append(Recipe& recipe, const Site& site, const ConvDataGradient& op);
void append(Recipe& recipe, const Site& site, const ConvWeightGradient& op);
void append(Recipe& recipe, const Site& site, const Activate& op);
void append(Recipe& recipe, const Site& site, const ActivateGradient& op);
void append(Recipe& recipe, const Site& site, const Add& op);
void append(Recipe& recipe, const Site& site, const Pool& op);
void append(Recipe& recipe, const Site& site, const PoolGradient& op);
void append(Recipe& recipe, const Site& site, const Moments& op);
void append(Recipe& recipe, const Site& site, const LoadMoments& op);
void append(Recipe& recipe, const Site& site, const Normalize& op);
void append(Recipe& recipe, const Site& site, const NormalizeSums& op);
void append(Recipe& recipe, const Site& site, const NormalizeGradient& op);
void append(Recipe& recipe, const Site& site, const FoldNormalization& op);
void append(Recipe& recipe, const Site& site, const GroupNormalize& op);
void append(Recipe& recipe, const Site& site, const GroupNormalizeGradient& op);
void append(Recipe& recipe, const Site& site, const Softmax& op);
void append(Recipe& recipe, const Site& site, const SoftmaxGradient& op);
void append(Recipe& recipe, const Site& site, const Dropout& op);
void append(Recipe& recipe, const Site& site, const SliceChannels& op);
void append(Recipe& recipe, const Site& site, const JoinChannels& op);
void append(Recipe& recipe, const Site& site, const Convert& op);
void append(Recipe& recipe, const Site& site, const CrossEntropy& op);
void append(Recipe& recipe, const Site& site, const SquaredError& op);
void append(Recipe& recipe, const Site& site, const Custom& op);

// Does nothing for an op without a bias.
void append_bias_gradient(Recipe& recipe, const Site& site, const ConvWeightGradient& op);

// Adds up `partials`, [slices][columns] in the real type, in a fixed order. Each destination is optional.
struct SliceSum {
  Scratch partials;
  int64_t slices = 1, columns = 0;
  Argument whole = Tensor{};  // every column
  int64_t head_columns = 0;
  Argument head = Tensor{};  // the first `head_columns`
  ValueId tail = no_value;   // the rest
};
void append_slice_sum(Recipe& recipe, const Site& site, const SliceSum& sum);

// Finishes `op` from `partials`, [slices][2][channels]: for each run of `slice_rows` rows, the mean of its live rows
// and their sum of squared distances from it. A slice with no live row is not read.
void append_moments_merge(Recipe& recipe, const Site& site, const Moments& op, Scratch partials, int64_t slice_rows);

}  // namespace convoy::backends::plain
