// ONNX's ops that move values without changing them. They serve constants, weights and activations alike.

#include <algorithm>
#include <utility>

#include "core/base/text.hpp"
#include "core/ir/ops/channels.hpp"
#include "core/layers/imported/call.hpp"
#include "core/layers/imported/primitives.hpp"
#include "core/layers/parts/join.hpp"

namespace convoy::layers::imported {
namespace {

// The permutation that brings an axis to the front.
Shape axis_first(size_t axis, size_t rank) {
  Shape permutation = identity(rank);
  std::swap(permutation[0], permutation[axis]);
  return permutation;
}

Tensor concat_known(Lowering& to, const std::vector<Tensor>& parts, const Shape& shape, size_t axis) {
  const Shape swap = axis_first(axis, shape.size());
  to.spend(checked_count(shape));
  Numbers values;
  for (const Tensor& part : parts) {
    const Numbers more = to.numbers(part.transposed(swap));
    values.insert(values.end(), more.begin(), more.end());
  }
  return to.constant(permuted(shape, swap), values, parts[0].host->type).transposed(swap);
}

// The tensor that two parts were cut from, if its end comes before its start, as torch.roll is exported.
std::optional<Tensor> rolled_tensor(const std::vector<Tensor>& parts, size_t axis) {
  if (parts.size() != 2 || parts[0].host || parts[1].host || parts[0].stored.node != parts[1].stored.node) return {};
  const Layout &end = parts[0].layout, &start = parts[1].layout;
  const int64_t cut = start.shape()[axis], rest = end.shape()[axis];
  if (end.offset <= start.offset) return {};
  Layout whole = start;
  whole.axes[axis] = {{cut + rest, (end.offset - start.offset) / cut}};
  if (whole.sliced(axis, 0, cut, 1) != start || whole.sliced(axis, cut, rest, 1) != end) return {};
  return parts[1].viewed(whole);
}

// With all that lies inside `place` of an order as its channels.
base::ImageShape rows_at(const Tensor& x, const Shape& order, size_t place) {
  Shape sizes = permuted(x.shape(), order);
  sizes[place] = product(sizes, place, sizes.size());
  sizes.resize(place + 1);
  return image_shape(sizes);
}

Tensor roll(Lowering& to, const Tensor& x, size_t axis, int64_t first) {
  const Shape order = x.layout.axes_by_stride();
  const base::ImageShape rows = rows_at(x, order, inverse(order)[axis]);
  const auto by = static_cast<int>(rows.channels / x.shape()[axis] * first);
  return {.layout = Layout::dense(permuted(x.shape(), order)).transposed(inverse(order)),
          .stored = to.add({to.dense(x.transposed(order), rows)}, rows, [=](auto&, auto& extent, auto& values) {
            return ir::RotateChannels{extent, by, values[0]};
          })};
}

Tensor reshape_node(Call& call) {
  const Shape old = call.file_shape(call[0]);
  Shape shape = call.integers(1);
  for (size_t axis = 0; axis < std::min(shape.size(), old.size()); ++axis) {
    if (shape[axis] == 0 && call.integer("allowzero") == 0) shape[axis] = old[axis];
  }
  if (const auto rest = std::ranges::find(shape, -1); rest != shape.end()) {
    *rest = 1;
    *rest = checked_count(old) / std::max<int64_t>(checked_count(shape), 1);
  }
  return call.reshape_as_file(call[0], shape);
}

Tensor flatten(Call& call) {
  const Shape shape = call.file_shape(call[0]);
  const int64_t given = call.integer("axis", 1);
  const size_t axis = given == std::ssize(shape) ? shape.size() : checked_axis(given, shape.size());
  checked_count(shape);
  return call.reshape_as_file(call[0], {product(shape, 0, axis), product(shape, axis, shape.size())});
}

Tensor squeeze(Call& call) {
  const Shape old = call.file_shape(call[0]), axes = call.axes(call[0], call.integers(1));
  Shape shape;
  for (int64_t axis = 0; axis < std::ssize(old); ++axis) {
    if (axes.empty() ? old[axis] != 1 : std::ranges::count(axes, axis) == 0) shape.push_back(old[axis]);
  }
  return call.reshape_as_file(call[0], shape);
}

Tensor unsqueeze(Call& call) {
  Shape shape = call.file_shape(call[0]);
  const Shape given = call.integers(1);
  std::set<size_t> axes;
  for (const int64_t axis : given) axes.insert(checked_axis(axis, shape.size() + given.size()));
  base::require(axes.size() == given.size(), "it names an axis twice");
  for (const size_t axis : axes) shape.insert(shape.begin() + static_cast<ptrdiff_t>(axis), 1);
  return call.reshape_as_file(call[0], shape);
}

Tensor transpose(Call& call) {
  const Shape axes = identity(call[0].rank()), permutation = call.attribute("perm", Shape(axes.rbegin(), axes.rend()));
  base::require(std::ranges::is_permutation(permutation, axes), "its perm does not list each axis once");
  if (call.batch.from_end > 0)
    call.batch.from_end = std::ssize(axes) - inverse(permutation)[axes.size() - call.batch.from_end];
  return call[0].transposed(permutation);
}

Tensor expand(Call& call) {
  Shape shape = broadcast_shapes(call.file_shape(call[0]), call.integers(1));
  if (call.batch.from_end > 0) shape[shape.size() - call.batch.from_end] /= call.scope.batch;
  return call[0].broadcast(shape);
}

Tensor tile(Call& call) {
  const Shape shape = call[0].shape(), repeats = call.integers(1);
  base::require(repeats.size() == shape.size(), "it needs a number of repeats for each axis");
  Layout layout = call[0].layout;
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    if (repeats[axis] == 1) continue;
    checked_count({repeats[axis], shape[call.axis(call[0], axis)]});
    layout.axes[axis].insert(layout.axes[axis].begin(), {repeats[axis], 0});
  }
  return call[0].viewed(layout);
}

Tensor concat_node(Call& call) {
  std::vector<Tensor> parts;
  size_t axis = call.axis(call[0], call.integer("axis"));
  for (size_t input = 0; input < call.node.inputs.size(); ++input) {
    axis = call.axis(call[input], call.integer("axis"));
    parts.push_back(call.operand(input));
  }
  return concat(call.to, parts, axis);
}

Tensor pad_axis(Call& call, Tensor x, size_t axis, int64_t before, int64_t after) {
  const int64_t cut = std::max<int64_t>(-before, 0), size = x.shape()[axis] - cut - std::max<int64_t>(-after, 0);
  base::require(size > 0, "it cuts away all of its input");
  x = call.to.slice(x, axis, cut, size);
  before = std::max<int64_t>(before, 0), after = std::max<int64_t>(after, 0);
  const std::string mode = call.text("mode", "constant");
  if (mode == "constant") return pad_with(call.to, x, axis, before, after, call.number(2, 0));
  call.to.spend(before + size + after);
  Shape indices;
  for (int64_t index = -before; index < size + after; ++index) {
    const int64_t reflected = index < size ? std::abs(index) : 2 * (size - 1) - index;
    indices.push_back(mode == "reflect" ? reflected
                      : mode == "edge"  ? std::clamp<int64_t>(index, 0, size - 1)
                                        : (index + size) % size);
  }
  return take(call.to, x, axis, indices);
}

Tensor pad(Call& call) {
  Tensor x = call[0];
  const Shape pads = call.integers(1), axes = call.has(3) ? call.integers(3) : identity(x.rank());
  base::require(pads.size() == 2 * axes.size(), "it needs two pads for each axis");
  for (size_t i = 0; i < axes.size(); ++i) {
    const int64_t before = pads[i], after = pads[axes.size() + i];
    if (before != 0 || after != 0) x = pad_axis(call, x, call.axis(call[0], axes[i]), before, after);
  }
  return x;
}

Tensor depth_to_space(Call& call) {
  const Shape s = call[0].shape();
  const int64_t block = call.integer("blocksize");
  base::require(s.size() == 4 && block > 0 && block <= s[1], "it needs images, and a block that fits their channels");
  const int64_t channels = s[1] / block / block;
  const Tensor blocks =
      call.text("mode", "DCR") == "DCR"
          ? call.to.reshape(call[0], {s[0], block, block, channels, s[2], s[3]}).transposed({0, 3, 4, 1, 5, 2})
          : call.to.reshape(call[0], {s[0], channels, block, block, s[2], s[3]}).transposed({0, 1, 4, 2, 5, 3});
  return call.to.reshape(blocks, {s[0], channels, s[2] * block, s[3] * block});
}

Tensor space_to_depth(Call& call) {
  const Shape s = call[0].shape();
  const int64_t block = call.integer("blocksize");
  base::require(s.size() == 4 && block > 0 && block <= s[2], "it needs images, and a block that fits them");
  const int64_t height = s[2] / block, width = s[3] / block;
  const Tensor blocks = call.to.reshape(call[0], {s[0], s[1], height, block, width, block});
  return call.to.reshape(blocks.transposed({0, 3, 5, 1, 2, 4}), {s[0], s[1] * block * block, height, width});
}

}  // namespace

TensorInfo join(Lowering& to, const std::vector<TensorInfo>& parts, base::ImageShape rows) {
  const int64_t pixels = int64_t{rows.height} * rows.width;
  std::vector<int> widths;
  int64_t channels = 0;
  for (const TensorInfo& part : parts) channels += widths.emplace_back(part.stored.count() / pixels);
  return to.add(parts, image_shape({rows.height, rows.width, channels}), [=](auto& builder, auto& extent, auto& x) {
    return extending_earlier_joins(builder, {extent, x, widths});
  });
}

Tensor concat(Lowering& to, std::vector<Tensor> parts, size_t axis) {
  Shape shape = parts[0].shape();
  int64_t length = 0;
  for (const Tensor& part : parts) {
    Shape own = part.shape();
    if (own.size() == shape.size() && axis < own.size()) length += std::exchange(own[axis], shape[axis]);
    base::require(own == shape && axis < own.size(),
                  "it cannot join " + base::format_shape(shape) + " and " + base::format_shape(part.shape()));
  }
  shape[axis] = length;
  if (std::ranges::all_of(parts, &Tensor::is_known)) return concat_known(to, parts, shape, axis);
  base::require(checked_count(shape) > 0, "it works on a tensor with no values");
  std::erase_if(parts, [](const Tensor& part) { return part.count() == 0; });
  if (parts.size() == 1) return parts[0];
  if (const std::optional<Tensor> whole = rolled_tensor(parts, axis))
    return roll(to, *whole, axis, parts[1].shape()[axis]);

  const auto merit = [](const Tensor& x) { return std::pair(!x.host, x.count()); };
  Shape order = std::ranges::max_element(parts, {}, merit)->layout.axes_by_stride();
  // Single channels, as those of an input that was normalised one by one, belong side by side.
  if (shape.size() == 4 && axis == 1 && std::cmp_equal(length, parts.size())) order = {0, 2, 3, 1};
  const size_t place = inverse(order)[axis];
  std::vector<TensorInfo> rows;
  base::ImageShape row_shape;
  for (const Tensor& part : parts)
    rows.push_back(to.dense(part.transposed(order), row_shape = rows_at(part, order, place)));
  return {.layout = Layout::dense(permuted(shape, order)).transposed(inverse(order)),
          .stored = join(to, rows, row_shape)};
}

Tensor pad_with(Lowering& to, const Tensor& x, size_t axis, int64_t before, int64_t after, double value) {
  const auto border = [&](int64_t length) {
    Shape shape = x.shape();
    shape[axis] = length;
    return to.constant({}, {value}, x.host ? x.host->type : OnnxTensor::float32).broadcast(shape);
  };
  return concat(to, {border(before), x, border(after)}, axis);
}

void list_shape_rules(Rules& rules) {
  rules["Identity"] = [](Call& c) { return c[0]; };
  rules["Reshape"] = reshape_node;
  rules["Flatten"] = flatten;
  rules["Squeeze"] = squeeze;
  rules["Unsqueeze"] = unsqueeze;
  rules["Transpose"] = transpose;
  rules["Expand"] = expand;
  rules["Tile"] = tile;
  rules["Concat"] = concat_node;
  rules["Pad"] = pad;
  rules["DepthToSpace"] = depth_to_space;
  rules["SpaceToDepth"] = space_to_depth;
}

}  // namespace convoy::layers::imported
