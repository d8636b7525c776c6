// Products of two activations on tensor cores, by kernels/matrix/matmul.cl.

#include "core/ir/ops/matmul.hpp"

#include "core/backends/matrix/passes.hpp"
#include "core/backends/matrix/units.hpp"

namespace convoy::backends::matrix {

size_t covers_matmul(const Site& site, Instruction instruction) {
  const auto* op = site.op<MatMul>();
  if (op == nullptr) return 0;
  const Extent& result = op->extent;
  // Smaller matrices would leave most of a block empty.
  const bool suits = std::max(result.width, result.channels) >= 16;
  const Extent one_operand{1, std::max(result.width, result.channels), op->depth};
  return suits && fits(site, instruction, {one_operand, result}) ? 1 : 0;
}

Recipe build_matmul(const Site& site, Instruction instruction) {
  const MatMul& op = *site.op<MatMul>();
  const Extent& result = op.extent;
  runtime::ProgramSource source = site.source("matrix/matmul.cl");
  source.define("ROWS", result.width).define("COLUMNS", result.channels).define("DEPTH", op.depth);
  source.define("FLIP_A", op.flip_a).define("FLIP_B", op.flip_b);
  define_units(source, site, instruction);
  const int64_t squares = base::ceil_div(result.width, 64) * base::ceil_div(result.channels, 64);
  const auto groups = static_cast<size_t>(squares * result.samples * result.height);
  return {{KernelLaunch{
      source, "multiply_matrices", {Tensor{op.a}, Tensor{op.b}, Tensor{op.y}}, {{groups, 1, 1}, {128, 1, 1}}}}};
}

}  // namespace convoy::backends::matrix
