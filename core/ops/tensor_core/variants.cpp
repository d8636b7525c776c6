#include "core/ops/variant.hpp"

namespace convoy::ops {

std::span<const Variant> tensor_core_variants() { return {}; }

}  // namespace convoy::ops
