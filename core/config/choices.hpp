#pragma once

#include "core/base/numbers.hpp"

namespace convoy::config {

enum class Precision { automatic, fp32, bf16, fp16 };
enum class ConvAlgorithm { automatic, direct, im2col, implicit_gemm, winograd };
enum class KernelSet { automatic, portable };

// Until it is settled, `automatic` counts as fp32 in both.
constexpr base::DType storage_type_of(Precision precision) {
  if (precision == Precision::fp16) return base::DType::f16;
  return precision == Precision::bf16 ? base::DType::bf16 : base::DType::f32;
}
constexpr const char* name_of(Precision precision) {
  if (precision == Precision::fp16) return "fp16";
  return precision == Precision::bf16 ? "bf16" : "fp32";
}

}  // namespace convoy::config
