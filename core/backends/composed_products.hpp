#pragma once

#include "core/backends/variant.hpp"
#include "core/ir/ops/attention.hpp"
#include "core/ir/ops/matmul.hpp"

namespace convoy::backends {

// The ops that are made of products of activations.
inline bool multiplies_activations(const Site& site) {
  return site.op<MatMul>() != nullptr || site.op<Attend>() != nullptr || site.op<AttendGradient>() != nullptr;
}

// Such an op's reference recipe, with other kernels in it.
template <plain::AppendProducts products, auto softmax = plain::append_softmax,
          auto softmax_gradient = plain::append_softmax_gradient>
Recipe build_with_products(const Site& site, const Tuning& /*tuning*/) {
  Recipe recipe;
  if (const auto* op = site.op<MatMul>()) op->plain(recipe, site, products);
  if (const auto* op = site.op<Attend>()) op->plain(recipe, site, {products, softmax});
  if (const auto* op = site.op<AttendGradient>()) op->plain(recipe, site, {products, softmax, softmax_gradient});
  return recipe;
}

}  // namespace convoy::backends
