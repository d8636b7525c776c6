#include "core/backends/cpu/batched_product.hpp"
#include "core/backends/cpu/implicit_gemm.hpp"
#include "core/backends/cpu/streams.hpp"
#include "core/backends/cpu/winograd.hpp"

namespace convoy::backends {

std::span<const Variant> cpu_variants() {
  static const Variant variants[] = {
      cpu::winograd_variant(),
      cpu::winograd_weight_gradient_variant(),
      cpu::forward_variant(),
      cpu::data_gradient_variant(),
      cpu::weight_gradient_variant(),
      cpu::batched_product_variant(),
      cpu::moments_variant(),
      cpu::normalize_variant(),
      cpu::normalize_sums_variant(),  // before the elementwise ops, which it may take along
      cpu::normalize_gradient_variant(),
      cpu::elementwise_variant(),
      cpu::pool_variant(),
      cpu::pool_gradient_variant(),
  };
  return variants;
}

}  // namespace convoy::backends
