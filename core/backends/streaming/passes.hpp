#pragma once

#include "core/backends/variant.hpp"

namespace convoy::backends::streaming {

// [Normalize] [Add | Pool] [Activate] [Add]
size_t covers_forward(const Site& site);
Recipe build_forward(const Site& site, const Tuning& tuning);

// [Add | PoolGradient] [ActivateGradient] [NormalizeSums] [NormalizeGradient]
size_t covers_backward(const Site& site);
Recipe build_backward(const Site& site, const Tuning& tuning);

// Convolve with a tiny filter, max Pool, [Activate]
size_t covers_pooled_stem(const Site& site);
Recipe build_pooled_stem(const Site& site, const Tuning& tuning);

// Its PoolGradient, ConvWeightGradient
size_t covers_pooled_stem_gradient(const Site& site);
Recipe build_pooled_stem_gradient(const Site& site, const Tuning& tuning);

// CrossEntropy, a dense layer's ConvWeightGradient, [its ConvDataGradient [ActivateGradient by mask]]
size_t covers_classifier(const Site& site);
Recipe build_classifier(const Site& site, const Tuning& tuning);

}  // namespace convoy::backends::streaming
