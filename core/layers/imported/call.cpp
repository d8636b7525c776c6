#include "core/layers/imported/call.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/text.hpp"

namespace convoy::layers::imported {
namespace {

constexpr const char* mixes_samples = "it mixes the samples of a batch, which only a batch norm may";

}  // namespace

size_t checked_axis(int64_t axis, size_t rank) {
  const auto count = static_cast<int64_t>(rank);
  base::require(axis >= -count && axis < count, fmt::format("a tensor of {} axes has no axis {}", rank, axis));
  return axis < 0 ? axis + count : axis;
}

const Tensor& Call::operator[](size_t index) const {
  if (!has(index)) throw base::InputError(fmt::format("its input {} is missing", index));
  const auto found = scope.tensors.find(node.inputs[index]);
  if (found != scope.tensors.end()) return found->second;
  throw base::InputError(fmt::format("it reads '{}', a later output that is not supported", node.inputs[index]));
}

Tensor Call::operand(size_t index) const {
  const Tensor& x = (*this)[index];
  if (x.batch.from_end > 0) {
    base::require(x.batch.from_end == batch.from_end && x.batch.step == batch.step, mixes_samples);
    return x;
  }
  if (batch.from_end == 0 || batch.from_end > std::ssize(x.layout.axes)) return x;
  const size_t axis = x.rank() - batch.from_end;
  if (x.shape()[axis] != batch.step * scope.batch) return x;
  const bool has_own_copies = !x.is_known() && x.layout.axes[axis][0].stride != 0;
  if (has_own_copies) {
    to.model.first_copies[{node.outputs[0], index}] = {static_cast<int64_t>(axis), std::ssize(x.layout.axes),
                                                       batch.step};
  }
  return to.slice(x, axis, 0, batch.step);
}

Shape Call::integers(size_t index, const std::string& attribute_name) const {
  return has(index) ? to.integers((*this)[index]) : attribute(attribute_name, Shape{});
}

double Call::number(size_t index, double otherwise) const {
  if (!has(index)) return otherwise;
  const Numbers values = to.numbers((*this)[index]);
  base::require(values.size() == 1, fmt::format("its input {} must be one number", index));
  return values[0];
}

size_t Call::axis(const Tensor& x, int64_t given) const {
  const size_t found = checked_axis(given, x.rank());
  base::require(static_cast<int64_t>(x.rank() - found) != x.batch.from_end, mixes_samples);
  return found;
}

Shape Call::axes(const Tensor& x, const Shape& given) const {
  std::set<int64_t> found;
  for (const int64_t number : given) found.insert(static_cast<int64_t>(axis(x, number)));
  return {found.begin(), found.end()};
}

Shape Call::file_shape(const Tensor& x) const {
  Shape shape = x.shape();
  if (x.batch.from_end > 0) shape[x.rank() - x.batch.from_end] *= scope.batch;
  return shape;
}

Tensor Call::reshape_as_file(const Tensor& x, Shape shape) {
  if (x.batch.from_end == 0) return to.reshape(x, shape);
  base::require(
      checked_count(shape) == checked_count(file_shape(x)) && x.count() > 0,
      fmt::format("{} cannot be reshaped to {}", base::format_shape(file_shape(x)), base::format_shape(shape)));
  // The batch stays in front of the same number of elements.
  int64_t behind = x.batch.step * product(x.shape(), x.rank() - x.batch.from_end + 1, x.rank());
  for (size_t axis = shape.size(); axis-- > 0; behind /= shape[axis]) {
    if (shape[axis] % (behind * scope.batch) == 0) {
      shape[axis] /= scope.batch;
      batch = {static_cast<int64_t>(shape.size() - axis), behind};
      return to.reshape(x, shape);
    }
    if (behind % shape[axis] != 0) break;
  }
  throw base::InputError(mixes_samples);
}

const OnnxGraph::Node* Call::maker(const std::string& name, std::string_view type) const {
  const auto found = scope.makers.find(name);
  return found != scope.makers.end() && found->second->type == type ? found->second : nullptr;
}

}  // namespace convoy::layers::imported
