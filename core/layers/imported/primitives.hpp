#pragma once

// What ONNX's ops are made of. Each keeps its result in the order in which its input lies, where it can.

#include "core/ir/ops/activation.hpp"
#include "core/ir/ops/pointwise.hpp"
#include "core/ir/ops/pool.hpp"
#include "core/layers/imported/tensors.hpp"

namespace convoy::layers::imported {

// Element by element. Operands broadcast.
Tensor map_elements(Lowering& to, const Tensor& x, const MakeOp& make);
Tensor activate(Lowering& to, const Tensor& x, ir::Activation function);
Tensor apply(Lowering& to, const Tensor& x, const ir::Formula& formula);
Tensor plus(Lowering& to, const Tensor& a, const Tensor& b);
Tensor minus(Lowering& to, const Tensor& a, const Tensor& b);
Tensor times(Lowering& to, const Tensor& a, const Tensor& b);

// Gives `make` rows of the elements along `axes`. It may change their length, if there is one axis.
Tensor map_rows(Lowering& to, const Tensor& x, const Shape& axes,
                const std::function<TensorInfo(const TensorInfo&)>& make);
Tensor softmax(Lowering& to, const Tensor& x, size_t axis);
Tensor layer_norm(Lowering& to, const Tensor& x, const Shape& axes, double eps);
// The axes stay, with a size of 1.
Tensor reduce(Lowering& to, const Tensor& x, const Shape& axes, ir::PoolKind kind);
Tensor sum(Lowering& to, const Tensor& x, const Shape& axes);

Tensor concat(Lowering& to, std::vector<Tensor> parts, size_t axis);
// Joins rows that lie in order; `rows` gives their height and width.
TensorInfo join(Lowering& to, const std::vector<TensorInfo>& parts, base::ImageShape rows);
Tensor pad_with(Lowering& to, const Tensor& x, size_t axis, int64_t before, int64_t after, double value);
Tensor take(Lowering& to, const Tensor& x, size_t axis, const Shape& indices);

Tensor matmul(Lowering& to, const Tensor& a, const Tensor& b);
// Applies a constant matrix of [outputs][inputs] along an axis.
Tensor mix(Lowering& to, const Tensor& x, size_t axis, const Numbers& matrix);
// Of [..., heads, tokens, depth] tensors.
Tensor attend(Lowering& to, const Tensor& q, const Tensor& k, const Tensor& v, double scale);

}  // namespace convoy::layers::imported
