#include "core/ops/variant.hpp"

namespace convoy::ops {

std::span<const Variant> streaming_variants() { return {}; }

}  // namespace convoy::ops
