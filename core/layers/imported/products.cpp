// Matrix products and attention.

#include <cmath>

#include "core/base/text.hpp"
#include "core/ir/ops/attention.hpp"
#include "core/ir/ops/convolution.hpp"
#include "core/ir/ops/matmul.hpp"
#include "core/layers/imported/call.hpp"
#include "core/layers/imported/primitives.hpp"

namespace convoy::layers::imported {
namespace {

// `x` times a weight of [inputs][outputs], as a 1x1 convolution. The file may hold the weight either way round.
Tensor linear(Lowering& to, const Tensor& x, const Tensor& matrix) {
  const int64_t outputs = matrix.shape()[1];
  const int weight =
      matrix.flipped().is_whole() ? to.claim(matrix, {}) : to.claim(matrix, {.taps = outputs, .transposed = true});
  const std::shared_ptr<Slots> slots = to.open_slots(static_cast<int>(outputs), false);
  Tensor y = map_rows(to, x, {std::ssize(x.layout.axes) - 1}, [&](const TensorInfo& rows) {
    const base::ImageShape input = rows.stored, output = image_shape({input.height, input.width, outputs});
    to.model.rows.back().flops += 2.0 * static_cast<double>(output.count()) * input.channels;
    return to.add({rows}, output, [=](auto& builder, auto& extent, auto& values) {
      return ir::Convolve{
          {builder.extent(input), extent}, values[0], builder.operand(weight), builder.master(slots->shift)};
    });
  });
  y.slots = slots;
  return y;
}

Tensor batched_product(Lowering& to, const Tensor& a, const Tensor& b) {
  const Shape left = a.shape(), right = b.shape();
  const Shape batches = broadcast_shapes({left.begin(), left.end() - 2}, {right.begin(), right.end() - 2});
  const int64_t rows = left[left.size() - 2], depth = left.back(), columns = right.back();
  const auto stacked = [&](int64_t height, int64_t width) {
    Shape shape = batches;
    shape.insert(shape.end(), {height, width});
    return shape;
  };
  const auto operand = [&](const Tensor& x) {
    // A copy is quickest where its rows lie together already.
    const auto merit = [](const Tensor& y) {
      return std::pair(y.is_whole(), !y.layout.axes.back().empty() && y.layout.axes.back().back().stride == 1);
    };
    const bool flip = merit(x.flipped()) > merit(x);
    const Tensor stored = flip ? x.flipped() : x;
    return std::pair(to.dense(stored, image_shape(stored.shape())), flip);
  };
  const auto first = operand(a.broadcast(stacked(rows, depth))), second = operand(b.broadcast(stacked(depth, columns)));
  const Shape shape = stacked(rows, columns);
  to.model.rows.back().flops += 2.0 * static_cast<double>(checked_count(shape) * depth);
  return {.layout = Layout::dense(shape),
          .stored = to.add({first.first, second.first}, image_shape(shape), [=](auto&, auto& extent, auto& x) {
            return ir::MatMul{extent, static_cast<int>(depth), first.second, second.second, x[0], x[1]};
          })};
}

Tensor matmul_node(Call& call) {
  const auto contracts_batch = [](const Tensor& x, int64_t from_end) { return x.batch.from_end == from_end; };
  base::require(!contracts_batch(call[0], 1) && !contracts_batch(call[1], 2), "it sums over the samples of a batch");
  const auto operand = [&](size_t index) { return call[index].rank() > 2 ? call.operand(index) : call[index]; };
  return matmul(call.to, operand(0), operand(1));
}

Tensor gemm(Call& call) {
  base::require(call[0].rank() == 2 && call[1].rank() == 2, "it needs two matrices");
  const Tensor product = matmul(call.to, call.integer("transA") != 0 ? call[0].flipped() : call[0],
                                call.integer("transB") != 0 ? call[1].flipped() : call[1]);
  const Tensor scaled = apply(call.to, product, {.a = call.real("alpha", 1)});
  return call.has(2) ? plus(call.to, scaled, apply(call.to, call[2], {.a = call.real("beta", 1)})) : scaled;
}

Tensor attention_node(Call& call) {
  Lowering& to = call.to;
  base::require(call[0].rank() == 4 && call[1].rank() == 4 && !call.has(4) && call.integer("is_causal") == 0 &&
                    call.real("softcap", 0) == 0 && (!call.has(3) || !call[3].host || call[3].host->is_real()),
                "it is supported on N x heads x tokens x depth, with at most a mask of floats");
  const double scale = call.real("scale", 1 / std::sqrt(static_cast<float>(call[0].shape()[3])));
  if (!call.has(3)) return attend(to, call.operand(0), call[1], call[2], scale);
  const Tensor scores = apply(to, matmul(to, call.operand(0), call[1].flipped()), {.a = scale});
  return matmul(to, softmax(to, plus(to, scores, call.operand(3)), 3), call[2]);
}

// Whether the three lie side by side in one tensor, as one projection leaves them.
bool are_packed(const std::vector<Tensor>& parts, int64_t channels) {
  const int64_t count = parts[0].count();
  const ir::View rows{.axes = {{count / channels, 3 * channels}, {channels, 1}}};
  for (int64_t part = 0; part < 3; ++part) {
    const Tensor& x = parts[part];
    if (x.host || x.stored.node != parts[0].stored.node || x.stored.stored.count() != 3 * count ||
        x.layout.offset != part * channels || x.layout.view().axes != rows.simplified().axes) {
      return false;
    }
  }
  return true;
}

}  // namespace

Tensor matmul(Lowering& to, const Tensor& a, const Tensor& b) {
  base::require(a.rank() >= 2 && b.rank() >= 2 && a.shape().back() == b.shape()[b.rank() - 2] && b.count() > 0,
                "it cannot multiply " + base::format_shape(a.shape()) + " by " + base::format_shape(b.shape()));
  const auto is_weight = [&](const Tensor& x) {
    return x.rank() == 2 && (to.can_claim(x) || to.can_claim(x.flipped()));
  };
  if (is_weight(b)) return linear(to, a, b);
  if (is_weight(a)) return linear(to, b.flipped(), a.flipped()).flipped();
  return batched_product(to, a, b);
}

Tensor mix(Lowering& to, const Tensor& x, size_t axis, const Numbers& matrix) {
  Shape swap = identity(x.rank());
  std::swap(swap[axis], swap.back());
  const int64_t inputs = x.shape()[axis];
  Tensor y = linear(to, x.transposed(swap), to.constant({std::ssize(matrix) / inputs, inputs}, matrix).flipped());
  y.slots.reset();
  return y.transposed(swap);
}

Tensor attend(Lowering& to, const Tensor& q, const Tensor& k, const Tensor& v, double scale) {
  if (q.rank() < 3 || q.shape() != k.shape() || q.shape() != v.shape() || q.count() == 0) {
    const Tensor scores = apply(to, matmul(to, q, k.flipped()), {.a = scale});
    return matmul(to, softmax(to, scores, scores.rank() - 1), v);
  }
  const size_t rank = q.rank();
  Shape swap = identity(rank);
  std::swap(swap[rank - 3], swap[rank - 2]);
  const Shape shape = permuted(q.shape(), swap);  // [..., tokens, heads, depth]
  const int64_t tokens = shape[rank - 3], heads = shape[rank - 2], sequences = product(shape, 0, rank - 3);
  checked_count({heads, tokens, tokens});
  const base::ImageShape rows = image_shape({sequences, tokens, heads * shape.back()});
  const std::vector<Tensor> parts{q.transposed(swap), k.transposed(swap), v.transposed(swap)};
  const TensorInfo qkv =
      are_packed(parts, rows.channels)
          ? q.stored
          : join(to, {to.dense(parts[0], rows), to.dense(parts[1], rows), to.dense(parts[2], rows)}, rows);
  to.model.rows.back().flops += 4.0 * static_cast<double>(rows.count() * tokens);
  return {.layout = Layout::dense(shape).transposed(swap),
          .stored = to.add({qkv}, rows, [=](auto&, auto& extent, auto& x) {
            return ir::Attend{extent, static_cast<int>(heads), scale, x[0]};
          })};
}

void list_product_rules(Rules& rules) {
  rules["MatMul"] = matmul_node;
  rules["Gemm"] = gemm;
  rules["Attention"] = attention_node;
}

}  // namespace convoy::layers::imported
