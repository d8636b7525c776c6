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
inline Recipe build_with_kernels(const Site& site, const plain::AttentionKernels& kernels) {
  Recipe recipe;
  if (const auto* op = site.op<MatMul>()) op->plain(recipe, site, kernels.products);
  if (const auto* op = site.op<Attend>()) op->plain(recipe, site, kernels);
  if (const auto* op = site.op<AttendGradient>()) op->plain(recipe, site, kernels);
  return recipe;
}

}  // namespace convoy::backends
