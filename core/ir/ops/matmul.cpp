#include "core/ir/ops/matmul.hpp"

#include <fmt/core.h>

#include "core/ir/backward.hpp"
#include "core/ir/plain.hpp"

namespace convoy::ir {
namespace {

Extent matrices_of(const Extent& result, int rows, int columns, bool flipped) {
  return {result.samples, result.height, flipped ? columns : rows, flipped ? rows : columns};
}

Extent left_of(const MatMul& op) { return matrices_of(op.extent, op.extent.width, op.depth, op.flip_a); }
Extent right_of(const MatMul& op) { return matrices_of(op.extent, op.depth, op.extent.channels, op.flip_b); }

plain::Matrices packed_matrices(ValueId value, const Extent& extent, bool flipped) {
  const plain::Matrices stored{Tensor{value}, 0, extent.width * extent.channels, 0, extent.channels};
  return flipped ? stored.transposed() : stored;
}

}  // namespace

Operands MatMul::operands() const { return {in(a, left_of(*this)), in(b, right_of(*this)), out(y, extent)}; }

std::string MatMul::describe() const {
  return fmt::format("matmul {} depth {} {}{}", text_of(extent), depth, flip_a ? 't' : 'n', flip_b ? 't' : 'n');
}

void MatMul::backward(Backward& pass, ValueId dy) {
  const int rows = extent.width, columns = extent.channels;
  pass.give(a, flip_a ? MatMul{left_of(*this), columns, flip_b, true, b, dy}
                      : MatMul{left_of(*this), columns, false, !flip_b, dy, b});
  pass.give(b, flip_b ? MatMul{right_of(*this), rows, true, flip_a, dy, a}
                      : MatMul{right_of(*this), rows, !flip_a, false, a, dy});
}

void MatMul::plain(Recipe& recipe, const KernelContext& context, plain::AppendProducts append) const {
  append(recipe, context, {int64_t{extent.samples} * extent.height, 1, extent.width, extent.channels, depth},
         packed_matrices(a, left_of(*this), flip_a), packed_matrices(b, right_of(*this), flip_b),
         packed_matrices(y, extent, false));
}

void plain::append_products(Recipe& recipe, const KernelContext& context, const Products& sizes, const Matrices& a,
                            const Matrices& b, const Matrices& c) {
  constexpr int tile = 4;
  const int64_t products = sizes.outer * sizes.inner;
  recipe.add(launch_over(products * base::ceil_div(sizes.rows, tile) * base::ceil_div(sizes.columns, tile),
                         context.source("plain/matmul.cl").define("TILE", tile), "multiply_matrices",
                         a.arguments() + b.arguments() + c.arguments() +
                             Arguments{as_long(products), sizes.inner, sizes.rows, sizes.columns, sizes.depth,
                                       as_real(context, sizes.scale)}));
}

}  // namespace convoy::ir
