#pragma once

#include "core/backends/streaming/finish.hpp"
#include "core/ir/ops/attention.hpp"

namespace convoy::backends::streaming {

// [JoinChannels | SliceChannels | RotateChannels] [Normalize | GroupNormalize] [[Normalize] Add | Pool] [Activate]
// [Dropout] [Add], and where that result is stored, [2x2 max Pool]
size_t covers_forward(const Site& site);
Recipe build_forward(const Site& site, const Tuning& tuning);

// [PoolGradient] [Add] [ActivateGradient], then [NormalizeSums] [NormalizeGradient] or [GroupNormalizeGradient],
// and after a norm's dx, [[SliceChannels] Add]
size_t covers_backward(const Site& site);
Recipe build_backward(const Site& site, const Tuning& tuning);

size_t covers_moments(const Site& site);
Recipe build_moments(const Site& site, const Tuning& tuning);
// Adds the pass that sums x's distances and their squares, for a group norm or (with no groups) a batch norm.
PartialSums sum_moments(Recipe& recipe, const Site& site, const Tuning& tuning, const Extent& extent, int groups,
                        ValueId x);

// Any ops that chain.hpp admits
size_t covers_chain(const Site& site);
std::vector<Tuning> chain_tunings(const Site& site);
Recipe build_chain(const Site& site, const Tuning& tuning);

// LayerNormalize, or LayerNormalizeGradient [Add]
size_t covers_layer_norm(const Site& site);
Recipe build_layer_norm(const Site& site, const Tuning& tuning);

// Softmax or SoftmaxGradient
size_t covers_softmax(const Site& site);
Recipe build_softmax(const Site& site, const Tuning& tuning);
// For the stored scores of the site's attention, where their rows suit the kernels.
plain::AttentionKernels with_streaming_softmax(const Site& site, plain::AttentionKernels kernels);

// Resample or ResampleGradient
size_t covers_resample(const Site& site);
Recipe build_resample(const Site& site, const Tuning& tuning);

// FoldMoments or FoldMomentsGradient
size_t covers_folded_norm(const Site& site);
Recipe build_folded_norm(const Site& site, const Tuning& tuning);

// Convolve with a tiny filter, max Pool, [Activate]
size_t covers_pooled_stem(const Site& site);
Recipe build_pooled_stem(const Site& site, const Tuning& tuning);

// Its PoolGradient, ConvWeightGradient
size_t covers_pooled_stem_gradient(const Site& site);
Recipe build_pooled_stem_gradient(const Site& site, const Tuning& tuning);

// CrossEntropy
size_t covers_cross_entropy(const Site& site);
Recipe build_cross_entropy(const Site& site, const Tuning& tuning);

// WeightedCrossEntropy of pixels with few classes
size_t covers_pixel_loss(const Site& site);
Recipe build_pixel_loss(const Site& site, const Tuning& tuning);

// CrossEntropy, a dense layer's ConvWeightGradient, [its ConvDataGradient [ActivateGradient by mask]]
size_t covers_classifier(const Site& site);
Recipe build_classifier(const Site& site, const Tuning& tuning);

}  // namespace convoy::backends::streaming
