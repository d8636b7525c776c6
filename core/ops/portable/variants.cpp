#include "core/ops/variant.hpp"

namespace convoy::ops {

std::span<const Variant> portable_variants() { return {}; }

}  // namespace convoy::ops
