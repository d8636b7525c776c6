#pragma once

#include "core/ops/variant.hpp"

namespace convoy::ops::streaming {

// [Normalize] [Add | Pool] [Activate] [Add]
size_t covers_forward(const Site& site);
Recipe build_forward(const Site& site, const Tuning& tuning);

// [Add | PoolGradient] [ActivateGradient] [NormalizeSums] [NormalizeGradient]
size_t covers_backward(const Site& site);
Recipe build_backward(const Site& site, const Tuning& tuning);

}  // namespace convoy::ops::streaming
