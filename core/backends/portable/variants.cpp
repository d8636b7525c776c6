#include "core/backends/portable/algorithms.hpp"

namespace convoy::backends {

std::span<const Variant> portable_variants() {
  static const Variant variants[] = {portable::depthwise_variant(), portable::winograd_variant(),
                                     portable::implicit_gemm_variant(), portable::im2col_variant(),
                                     portable::batched_product_variant()};
  return variants;
}

}  // namespace convoy::backends
