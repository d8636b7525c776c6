#include "core/layers/imported/layout.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <numeric>

#include "core/base/error.hpp"
#include "core/base/text.hpp"

namespace convoy::layers::imported {
namespace {

int64_t size_of_axis(const Layout::Factors& factors) {
  int64_t size = 1;
  for (const ir::View::Axis& factor : factors) size *= factor.size;
  return size;
}

// A broadcast tensor lies in no order, so it keeps its own.
Shape by_falling_stride(const Shape& strides) {
  Shape order = identity(strides.size());
  if (std::ranges::count(strides, 0) > 0) return order;
  std::stable_sort(order.begin(), order.end(), [&](int64_t a, int64_t b) { return strides[a] > strides[b]; });
  return order;
}

}  // namespace

Layout Layout::dense(const Shape& shape) {
  checked_count(shape);
  Layout layout{std::vector<Factors>(shape.size())};
  int64_t stride = 1;
  for (size_t axis = shape.size(); axis-- > 0; stride *= shape[axis]) {
    if (shape[axis] != 1) layout.axes[axis] = {{shape[axis], stride}};
  }
  return layout;
}

Shape Layout::shape() const {
  Shape sizes;
  for (const Factors& factors : axes) sizes.push_back(size_of_axis(factors));
  return sizes;
}

ir::View Layout::view() const {
  ir::View whole{offset};
  for (const Factors& factors : axes) whole.axes.insert(whole.axes.end(), factors.begin(), factors.end());
  return whole.simplified();
}

bool Layout::is_dense(int64_t stored) const { return offset == 0 && view().axes == dense({stored}).axes[0]; }

Layout Layout::transposed(const Shape& permutation) const {
  Layout result{{}, offset};
  for (const int64_t axis : permutation) result.axes.push_back(axes[axis]);
  return result;
}

Layout Layout::broadcast(const Shape& sizes) const {
  base::require(broadcast_shapes(shape(), sizes) == sizes,
                fmt::format("{} does not broadcast to {}", base::format_shape(shape()), base::format_shape(sizes)));
  Layout result = *this;
  result.axes.insert(result.axes.begin(), sizes.size() - axes.size(), Factors{});
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    if (result.axes[axis].empty() && sizes[axis] != 1) result.axes[axis] = {{sizes[axis], 0}};
  }
  return result;
}

std::optional<Layout> Layout::reshaped(const Shape& sizes) const {
  base::require(checked_count(sizes) == count(),
                fmt::format("{} cannot be reshaped to {}", base::format_shape(shape()), base::format_shape(sizes)));
  if (count() == 0) return dense(sizes);
  Factors left = view().axes;
  auto next = left.begin();
  Layout result{{}, offset};
  for (int64_t needed : sizes) {
    Factors& factors = result.axes.emplace_back();
    while (needed > 1) {
      const int64_t taken = std::min(needed, next->size);
      if (needed % taken != 0 || next->size % taken != 0) return std::nullopt;
      needed /= taken;
      next->size /= taken;
      factors.push_back({taken, next->stride * next->size});
      if (next->size == 1) ++next;
    }
  }
  return result;
}

std::optional<Layout> Layout::sliced(size_t axis, int64_t first, int64_t length, int64_t step) const {
  Layout result = *this;
  Factors& factors = result.axes[axis];
  if (length == size_of_axis(factors)) return result;
  if (length == 0) {
    factors = {{0, 1}};
    return result;
  }
  factors = ir::View{0, factors}.simplified().axes;
  const int64_t inner = size_of_axis(factors) / factors[0].size;
  if (inner > 1 && (step != 1 || first % inner != 0 || length % inner != 0)) return std::nullopt;
  result.offset += first / inner * factors[0].stride;
  factors[0] = {length / inner, factors[0].stride * (length > 1 ? step : 1)};
  if (factors[0].size == 1) factors.erase(factors.begin());
  return result;
}

// An axis of size 1 stays behind the axis before it.
Shape Layout::axes_by_stride() const {
  Shape strides;
  int64_t stride = std::numeric_limits<int64_t>::max();
  for (const Factors& factors : axes) strides.push_back(stride = factors.empty() ? stride : factors[0].stride);
  return by_falling_stride(strides);
}

Order::Order(const Layout& layout, bool last_innermost) {
  Shape strides;
  for (size_t axis = 0; axis + (last_innermost ? 1 : 0) < layout.axes.size(); ++axis) {
    for (const ir::View::Axis& factor : layout.axes[axis]) {
      factors.push_back(factor.size);
      strides.push_back(factor.stride);
    }
  }
  permutation = by_falling_stride(strides);
  if (!last_innermost) return;
  permutation.push_back(std::ssize(factors));
  factors.push_back(size_of_axis(layout.axes.back()));
}

Shape Order::sizes() const { return permuted(factors, permutation); }

Layout Order::restore(const Shape& shape) const {
  return Layout::dense(sizes()).transposed(inverse(permutation)).reshaped(shape).value();
}

Shape identity(size_t rank) {
  Shape axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

Shape inverse(const Shape& permutation) {
  Shape result(permutation.size());
  for (int64_t axis = 0; axis < std::ssize(permutation); ++axis) result[permutation[axis]] = axis;
  return result;
}

Shape permuted(const Shape& values, const Shape& permutation) {
  Shape result;
  for (const int64_t axis : permutation) result.push_back(values[axis]);
  return result;
}

int64_t product(const Shape& shape, size_t first, size_t end) {
  int64_t count = 1;
  for (size_t axis = first; axis < end; ++axis) count *= shape[axis];
  return count;
}

Shape broadcast_shapes(const Shape& a, const Shape& b) {
  if (a.size() < b.size()) return broadcast_shapes(b, a);
  Shape result = a;
  for (size_t axis = 0; axis < b.size(); ++axis) {
    int64_t& size = result[a.size() - b.size() + axis];
    if (size == 1) size = b[axis];
    if (b[axis] == 1 || b[axis] == size) continue;
    throw base::InputError(fmt::format("{} and {} do not broadcast", base::format_shape(a), base::format_shape(b)));
  }
  checked_count(result);
  return result;
}

}  // namespace convoy::layers::imported
