// ONNX's ops that pick some of a tensor's values, by indices that are known at import.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/layers/imported/call.hpp"
#include "core/layers/imported/primitives.hpp"

namespace convoy::layers::imported {
namespace {

Tensor slice_node(Call& call) {
  Tensor x = call[0];
  const Shape starts = call.integers(1), ends = call.integers(2);
  const Shape axes = call.has(3) ? call.integers(3) : identity(starts.size());
  const Shape steps = call.has(4) ? call.integers(4) : Shape(starts.size(), 1);
  base::require(ends.size() == starts.size() && axes.size() == starts.size() && steps.size() == starts.size() &&
                    std::ranges::count(steps, 0) == 0,
                "it needs a start, an end and a step other than 0 for each axis");
  for (size_t i = 0; i < axes.size(); ++i) {
    const size_t axis = checked_axis(axes[i], x.rank());
    x.batch = call[0].batch;
    const int64_t size = call.file_shape(x)[axis], step = steps[i], back = step < 0 ? 1 : 0;
    if (size == 0) continue;
    const int64_t first = std::clamp<int64_t>(starts[i] + (starts[i] < 0 ? size : 0), 0, size - back);
    const int64_t end = std::clamp<int64_t>(ends[i] + (ends[i] < 0 ? size : 0), -back, size - back);
    const int64_t length = std::max<int64_t>(base::ceil_div(step > 0 ? end - first : first - end, std::abs(step)), 0);
    if (length == size && step > 0) continue;
    call.axis(x, axes[i]);
    Shape backwards;
    call.to.spend(length * back);
    for (int64_t index = 0; index < length * back; ++index) backwards.push_back(first + index * step);
    x = step > 0 ? call.to.slice(x, axis, first, length, step) : take(call.to, x, axis, backwards);
  }
  return x;
}

Tensor split(Call& call) {
  Tensor x = call[0];
  x.sole = false;
  const size_t axis = call.axis(x, call.integer("axis"));
  const int64_t size = x.shape()[axis], parts = std::ssize(call.node.outputs);
  const Shape lengths = call.has(1) ? call.integers(1) : Shape(parts, base::ceil_div(size, parts));
  base::require(std::ssize(lengths) == parts, "it needs a length for each output");
  std::vector<Tensor> results;
  for (int64_t part = 0, first = 0; part < parts; ++part) {
    const int64_t length = call.has(1) ? lengths[part] : std::min(lengths[part], size - first);
    base::require(length >= 0 && length <= size - first, "its lengths do not fit its input");
    results.push_back(call.to.slice(x, axis, first, length));
    first += length;
  }
  call.later_results.assign(results.begin() + 1, results.end());
  return results[0];
}

// `chunk` and `split` are also exported as a sequence, whose parts are cut when they are asked for.
Tensor sequence_at(Call& call) {
  const OnnxGraph::Node* maker = call.maker(call.node.inputs.empty() ? "" : call.node.inputs[0], "SplitToSequence");
  base::require(maker != nullptr, "it is supported on the result of a SplitToSequence");
  const Call splitting = call.earlier(*maker);
  Tensor x = splitting[0];
  x.sole = false;
  const size_t axis = call.axis(x, splitting.integer("axis"));
  const int64_t size = x.shape()[axis];
  const Shape given = splitting.has(1) ? splitting.integers(1) : Shape{1};
  const bool is_list = splitting.has(1) && splitting[1].rank() > 0;
  base::require(std::ranges::all_of(given, [&](int64_t length) { return length > 0 && (!is_list || length <= size); }),
                "its sequence has an empty part, or one longer than its input");
  const size_t parts = is_list ? given.size() : base::ceil_div(size, given[0]);
  const size_t part = checked_axis(std::llround(call.number(1, 0)), parts);
  const int64_t first =
      is_list ? std::accumulate(given.data(), given.data() + part, int64_t{0}) : static_cast<int64_t>(part) * given[0];
  base::require(first < size, "its sequence is longer than its input");
  Tensor y = call.to.slice(x, axis, first, std::min(given[is_list ? part : 0], size - first));
  if (splitting.has(1) || splitting.integer("keepdims", 1) != 0) return y;
  y.batch = call.batch;
  Shape shape = call.file_shape(y);
  shape.erase(shape.begin() + static_cast<ptrdiff_t>(axis));
  return call.reshape_as_file(y, shape);
}

// `as_strided` is exported as indices into the flattened batch. Each sample must pick the same of its own values.
Tensor gather_within_samples(Call& call) {
  const Shape indices = call.integers(1);
  Shape shape = call[1].shape();
  const int64_t size = call[0].count(), each = std::ssize(indices) / call.scope.batch;
  bool alike = !shape.empty() && shape[0] == call.scope.batch && call.batch.step == size;
  for (int64_t i = 0; alike && i < std::ssize(indices); ++i)
    alike = indices[i] >= 0 && indices[i] == indices[i % each] % size + i / each * size;
  if (!alike) call.axis(call[0], 0);  // refuses it
  shape[0] = 1;
  call.batch = {std::ssize(shape)};
  return call.to.reshape(take(call.to, call[0], 0, {indices.begin(), indices.begin() + each}), shape);
}

Tensor gather(Call& call) {
  if (call[0].rank() == 1 && call[0].batch.from_end == 1) return gather_within_samples(call);
  const size_t axis = call.axis(call[0], call.integer("axis"));
  Shape shape = call[0].shape();
  const Shape picked = call[1].shape();
  if (call.batch.from_end > static_cast<int64_t>(shape.size() - axis)) call.batch.from_end += std::ssize(picked) - 1;
  const auto place = shape.erase(shape.begin() + static_cast<ptrdiff_t>(axis));
  shape.insert(place, picked.begin(), picked.end());
  return call.to.reshape(take(call.to, call[0], axis, call.integers(1)), shape);
}

// Indexing with one list of indices, as table[index] is exported.
Tensor gather_nd(Call& call) {
  const Shape old = call[0].shape();
  Shape shape = call[1].shape();
  base::require(!shape.empty() && shape.back() == 1 && call.integer("batch_dims") == 0 && call.batch.from_end == 0,
                "it is supported with constant indices into one axis");
  const Tensor rows = take(call.to, call[0], call.axis(call[0], 0), call.integers(1));
  shape.pop_back();
  shape.insert(shape.end(), old.begin() + 1, old.end());
  return call.to.reshape(rows, shape);
}

// An assignment to a part of a constant or a weight: each row of the result is an old row or an update.
Tensor scatter_nd(Call& call) {
  Lowering& to = call.to;
  const Shape shape = call[0].shape(), indices = call.integers(1);
  const size_t depth = call[1].rank() > 0 ? call[1].shape().back() : 0;
  base::require(
      depth > 0 && depth <= shape.size() && call.text("reduction", "none") == "none" && call[0].host && call[2].host,
      "it is supported where it assigns to a constant or a weight");
  const int64_t rows = product(shape, 0, depth), run = product(shape, depth, shape.size());
  const auto updates = static_cast<int64_t>(indices.size() / depth);
  to.spend(rows);
  Shape sources = identity(rows);
  for (int64_t update = 0; update < updates; ++update) {
    size_t row = 0;
    for (size_t axis = 0; axis < depth; ++axis)
      row = row * shape[axis] + checked_axis(indices[update * depth + axis], shape[axis]);
    sources[row] = rows + update;
  }
  const Tensor all = concat(to, {to.reshape(call[0], {rows, run}), to.reshape(call[2], {updates, run})}, 0);
  return to.reshape(take(to, all, 0, sources), shape);
}

}  // namespace

Tensor take(Lowering& to, const Tensor& x, size_t axis, const Shape& indices) {
  Shape places;
  const int64_t size = x.shape()[axis];
  for (const int64_t index : indices) {
    if (index < -size || index >= size)
      throw base::InputError("its index " + std::to_string(index) + " is out of range");
    places.push_back(index < 0 ? index + size : index);
  }
  const auto leaps = [](int64_t a, int64_t b) { return b != a + 1; };
  if (std::ranges::adjacent_find(places, leaps) == places.end()) {
    return to.slice(x, axis, places.empty() ? 0 : places[0], std::ssize(places));
  }
  if (x.is_known()) {
    std::vector<Tensor> parts;
    for (const int64_t place : places) parts.push_back(to.slice(x, axis, place, 1));
    return concat(to, parts, axis);
  }
  // As a product, its gradient needs no atomic sums.
  to.spend(size * std::ssize(places));
  Numbers selection(size * places.size());
  for (size_t row = 0; row < places.size(); ++row) selection[row * size + places[row]] = 1;
  return mix(to, x, axis, selection);
}

void list_indexing_rules(Rules& rules) {
  rules["Slice"] = slice_node;
  rules["Split"] = split;
  rules["SplitToSequence"] = [](Call& c) { return c[0]; };
  rules["SequenceAt"] = sequence_at;
  rules["Gather"] = gather;
  rules["GatherND"] = gather_nd;
  rules["ScatterND"] = scatter_nd;
}

}  // namespace convoy::layers::imported
