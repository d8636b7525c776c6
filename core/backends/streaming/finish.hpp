#pragma once

// The second stages of sums on a GPU, for f32, bf16 and f16.

#include "core/backends/variant.hpp"

namespace convoy::backends::streaming {

// f32 [rows][2][channels].
struct PartialSums {
  Scratch memory;
  int64_t rows = 0;
};

PartialSums allocate_partial_sums(Recipe& recipe, int64_t rows, int channels);

// From sums of d and d * d, where d is the distance from the first row of `origin` (or from zero).
// `join` has these moments as its second ones.
void finish_moments(Recipe& recipe, const Site& site, const Moments& op, PartialSums partial, ValueId origin,
                    const JoinMoments* join = nullptr);

// From sums of dy and of dy * x, where x has had its mean taken away if `centred`.
void finish_normalize_sums(Recipe& recipe, const Site& site, const NormalizeSums& op, PartialSums partial,
                           bool centred);

// The two sums over all rows, as parameters' gradients. Each is optional.
void finish_parameter_sums(Recipe& recipe, const Site& site, PartialSums partial, int channels, ValueId first,
                           ValueId second);

// The first sum over all rows, for the channels of one part.
void finish_part_sums(Recipe& recipe, const Site& site, const SliceChannels& part, PartialSums partial, ValueId result);

// The first sum over each sample's rows, divided, in the storage type.
void finish_sample_sums(Recipe& recipe, const Site& site, PartialSums partial, const Extent& extent, int64_t divisor,
                        ValueId result);

// A group norm's partial sums have rows for each sample. These are of distances from the first value of each group.
void finish_group_moments(Recipe& recipe, const Site& site, const GroupNormalize& op, PartialSums partial);

// From sums of dy and of dy * normalised x. Writes the parameters' gradients, and returns what dx needs: for each
// sample and group, the two means weighted by the scale.
Scratch finish_group_sums(Recipe& recipe, const Site& site, const GroupNormalizeGradient& op, PartialSums partial);

// The floats from one copy of a weight gradient, followed by its bias gradient, to the next.
int64_t split_stride(const ConvWeightGradient& op);

// A copy's weights are [planes][n], where the gradient's are [n][planes].
void sum_splits(Recipe& recipe, const Site& site, const ConvWeightGradient& op, Scratch copies, int splits,
                int planes = 1);

}  // namespace convoy::backends::streaming
