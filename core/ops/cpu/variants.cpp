#include "core/ops/variant.hpp"

namespace convoy::ops {

std::span<const Variant> cpu_variants() { return {}; }

}  // namespace convoy::ops
