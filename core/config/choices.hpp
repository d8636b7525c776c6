#pragma once

namespace convoy::config {

enum class Precision { automatic, fp32, bf16 };
enum class ConvAlgorithm { automatic, direct, im2col, implicit_gemm, winograd };
enum class KernelSet { automatic, portable };

}  // namespace convoy::config
