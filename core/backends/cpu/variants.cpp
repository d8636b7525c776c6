#include "core/backends/cpu/batched_product.hpp"
#include "core/backends/cpu/depthwise.hpp"
#include "core/backends/cpu/implicit_gemm.hpp"
#include "core/backends/cpu/pair_products.hpp"
#include "core/backends/cpu/rows.hpp"
#include "core/backends/cpu/separable.hpp"
#include "core/backends/cpu/streams.hpp"
#include "core/backends/cpu/winograd.hpp"

namespace convoy::backends {
namespace {

std::vector<Variant> on_any_cpu() {
  return {
      cpu::separable_variant(),
      cpu::depthwise_forward_variant(),
      cpu::depthwise_data_gradient_variant(),
      cpu::depthwise_weight_gradient_variant(),
      cpu::forward_variant(),
      cpu::data_gradient_variant(),
      cpu::weight_gradient_variant(),
      cpu::batched_product_variant(),
      cpu::moments_variant(),
      cpu::normalize_variant(),
      cpu::normalize_sums_variant(),  // before the elementwise ops, which it may take along
      cpu::normalize_gradient_variant(),
      cpu::elementwise_variant(),
      cpu::fold_variant(),
      cpu::pool_variant(),
      cpu::pool_gradient_variant(),
      cpu::layer_norm_variant(),
      cpu::layer_norm_gradient_variant(),
      cpu::group_norm_variant(),
      cpu::group_norm_gradient_variant(),
      cpu::softmax_variant(),
      cpu::channels_variant(),
  };
}

}  // namespace

// Winograd saves more than AVX-512 BF16 does, and less than AMX.
std::span<const Variant> cpu_variants() {
  static const std::vector<Variant> variants = [] {
    std::vector<Variant> all;
    for (const std::vector<Variant>& some : {cpu::amx_variants(),
                                             cpu::emulated_amx_variants(),
                                             {cpu::winograd_variant(), cpu::winograd_weight_gradient_variant()},
                                             cpu::avx512_bf16_variants(),
                                             on_any_cpu()})
      all.insert(all.end(), some.begin(), some.end());
    return all;
  }();
  return variants;
}

}  // namespace convoy::backends
