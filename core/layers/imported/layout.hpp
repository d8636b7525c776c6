#pragma once

#include <optional>
#include <vector>

#include "core/ir/ops/view.hpp"
#include "core/layers/onnx_graph.hpp"

namespace convoy::layers::imported {

using Shape = std::vector<int64_t>;

// Where a tensor's elements lie in some memory. Reshaping, transposing, slicing and broadcasting change only this, so
// a transpose and its inverse cost nothing. An axis has several factors where it merges axes that lie apart.
struct Layout {
  using Factors = std::vector<ir::View::Axis>;  // outermost first, and none of size 1

  std::vector<Factors> axes;
  int64_t offset = 0;

  static Layout dense(const Shape& shape);

  Shape shape() const;
  int64_t count() const { return checked_count(shape()); }
  ir::View view() const;
  // Whether it walks through the whole of a memory of `stored` elements, in order.
  bool is_dense(int64_t stored) const;

  Layout transposed(const Shape& permutation) const;
  Layout broadcast(const Shape& sizes) const;
  // These two give nothing where only a copy would do.
  std::optional<Layout> reshaped(const Shape& sizes) const;
  std::optional<Layout> sliced(size_t axis, int64_t first, int64_t length, int64_t step) const;

  // The axes from the outermost in memory to the innermost.
  Shape axes_by_stride() const;

  bool operator==(const Layout&) const = default;
};

// The order in which a tensor lies in memory: reshape it to `factors`, and transpose that by `permutation`.
struct Order {
  Shape factors, permutation;

  // With `last_innermost`, the last axis stays whole and comes last, wherever it lies now.
  explicit Order(const Layout& layout, bool last_innermost = false);

  Shape sizes() const;
  // The layout of a tensor of `shape` that lies in this order.
  Layout restore(const Shape& shape) const;
};

Shape identity(size_t rank);
Shape inverse(const Shape& permutation);
Shape permuted(const Shape& values, const Shape& permutation);
int64_t product(const Shape& shape, size_t first, size_t end);
// Throws base::InputError if they do not broadcast.
Shape broadcast_shapes(const Shape& a, const Shape& b);

}  // namespace convoy::layers::imported
