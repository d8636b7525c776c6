#include "core/layers/imported/tensors.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/layers/parts/learned.hpp"

namespace convoy::layers::imported {
namespace {

constexpr int64_t most_folded_at_once = 1 << 25, most_folded = 1 << 29;

int64_t to_integer(double value) {
  constexpr double largest = 0x1p53;
  return std::isnan(value) ? 0 : static_cast<int64_t>(std::clamp(value, -largest, largest));
}

// A mask's infinities would read as a diverged run.
SharedTensor as_finite_floats(const OnnxTensor& tensor) {
  constexpr float largest = 1e38F;
  std::vector<float> values = tensor.floats;
  for (const int64_t value : tensor.integers) values.push_back(static_cast<float>(value));
  for (float& value : values) value = std::clamp(value, -largest, largest);
  return shared_tensor({.shape = {std::ssize(values)}, .floats = values});
}

ir::View kernel_view(const Layout& layout) {
  ir::View view = layout.view();
  base::require(view.axes.size() <= ir::View::most_axes,
                fmt::format("it rearranges {} axes, above the limit of {}", view.axes.size(), ir::View::most_axes));
  return view;
}

}  // namespace

Tensor Tensor::viewed(Layout other) const {
  Tensor view = *this;
  view.layout = std::move(other);
  return view;
}

Tensor Tensor::flipped() const {
  Tensor view = *this;
  std::swap(view.layout.axes[rank() - 2], view.layout.axes[rank() - 1]);
  return view;
}

void Lowering::spend(int64_t values) {
  spent_ += values;
  if (values <= most_folded_at_once && spent_ <= most_folded) return;
  throw base::InputError(fmt::format("its constants are above the limits of {} values in one and {} in all",
                                     most_folded_at_once, most_folded));
}

Tensor Lowering::constant(const Shape& shape, const Numbers& values, int type) {
  OnnxTensor tensor{shape, type};
  for (const double value : values) {
    if (tensor.is_real()) {
      tensor.floats.push_back(static_cast<float>(value));
    } else {
      tensor.integers.push_back(type == OnnxTensor::boolean ? int64_t{value != 0} : to_integer(value));
    }
  }
  return {Layout::dense(shape), shared_tensor(std::move(tensor))};
}

Numbers Lowering::numbers(const Tensor& x) {
  base::require(x.is_known(), "it needs a constant where it has a value that depends on the data or the weights");
  spend(x.count());
  const ir::View view = x.layout.view();
  Numbers values(x.count());
  for (int64_t index = 0; index < std::ssize(values); ++index) {
    int64_t at = view.offset, rest = index;
    for (size_t axis = view.axes.size(); axis-- > 0; rest /= view.axes[axis].size) {
      at += rest % view.axes[axis].size * view.axes[axis].stride;
    }
    values[index] = x.host->is_real() ? x.host->floats[at] : static_cast<double>(x.host->integers[at]);
  }
  return values;
}

Shape Lowering::integers(const Tensor& x) {
  Shape values;
  for (const double value : numbers(x)) values.push_back(to_integer(value));
  return values;
}

std::optional<double> Lowering::uniform_value(const Tensor& x) {
  if (!x.is_known() || x.count() == 0) return std::nullopt;
  const Numbers values = numbers(checked_count(x.host->shape) == 1 ? x.viewed({}) : x);
  if (std::ranges::adjacent_find(values, std::not_equal_to<>()) != values.end()) return std::nullopt;
  return values[0];
}

Tensor Lowering::copied(const Tensor& x) {
  if (x.is_known()) return constant(x.shape(), numbers(x), x.host->type);
  // Slices of one view, as in a roll or a split, share a copy.
  if (!x.host && last_copy_ && last_copy_->first.stored.node == x.stored.node && last_copy_->first.layout == x.layout)
    return last_copy_->second;
  Tensor copy{.layout = Layout::dense(x.shape()), .stored = dense(x, image_shape(x.shape())), .is_input = x.is_input};
  if (!x.host) last_copy_.emplace(x, copy);
  return copy;
}

Tensor Lowering::reshape(const Tensor& x, const Shape& shape) {
  const std::optional<Layout> layout = x.layout.reshaped(shape);
  return layout ? x.viewed(*layout) : copied(x).viewed(Layout::dense(shape));
}

Tensor Lowering::slice(const Tensor& x, size_t axis, int64_t first, int64_t length, int64_t step) {
  const std::optional<Layout> layout = x.layout.sliced(axis, first, length, step);
  return layout ? x.viewed(*layout) : slice(copied(x), axis, first, length, step);
}

Tensor Lowering::arrange(const Tensor& x, const Order& order) {
  return reshape(x, order.factors).transposed(order.permutation);
}

TensorInfo Lowering::spread(const Tensor& x, base::ImageShape shape) {
  Tensor source = x;
  if (x.is_known()) source.initializer.clear();
  const auto role = x.host->shape.size() > 1 ? ir::ParameterRole::weight : ir::ParameterRole::bias_or_norm;
  return add({{}, {shape}, spreading(claim(source, {.role = role}), kernel_view(x.layout), shape)});
}

TensorInfo Lowering::dense(const Tensor& x, base::ImageShape shape, bool exactly) {
  base::require(x.count() > 0, "it works on a tensor with no values");
  if (x.host && (x.sole || x.is_known())) return spread(x, shape);
  if (x.host) {
    // Each sample gets a copy of a weight with several readers, and the copy's gradients add up.
    if (!shared_weights_.contains(x.initializer)) {
      shared_weights_[x.initializer] = spread(x.viewed(Layout::dense(x.host->shape)), image_shape(x.host->shape));
    }
    return dense({.layout = x.layout, .stored = shared_weights_[x.initializer]}, shape, exactly);
  }
  if (x.is_whole() && (!exactly || x.stored.stored == shape)) return x.stored;
  return add({x.stored}, shape,
             [from = x.stored.stored, view = kernel_view(x.layout)](auto& builder, auto& extent, auto& values) {
               return ir::Gather{{builder.extent(from), extent, view}, values[0]};
             });
}

TensorInfo Lowering::image(const Tensor& x, bool exactly) {
  base::require(x.rank() == 4 && x.shape()[0] == 1,
                "it needs N x C x H x W images, but a sample's are " + base::format_shape(x.shape()));
  const Tensor pixels = x.transposed({0, 2, 3, 1});
  const base::ImageShape shape = image_shape(pixels.shape());
  return {shape, false, dense(pixels, shape, exactly).node};
}

TensorInfo Lowering::add(std::vector<TensorInfo> inputs, base::ImageShape shape, const MakeOp& make) {
  return add({std::move(inputs), {shape}, [=](ir::Builder& builder, const Values& x) {
                return builder.apply(make(builder, builder.extent(shape), x));
              }});
}

TensorInfo Lowering::add(Node node) {
  node.layer = model.rows.back().name;
  node.output.node = static_cast<int>(model.nodes.size());
  node_rows_.push_back(model.rows.size() - 1);
  return model.nodes.emplace_back(std::move(node)).output;
}

int Lowering::claim(const Tensor& x, ir::Parameter parameter) {
  const int index = static_cast<int>(model.parameters.size());
  const bool fixed = x.initializer.empty(), in_file_order = parameter.taps == 1;
  if (fixed && in_file_order && !constants_.emplace(x.host, index).second) return constants_[x.host];
  parameter.name = fixed ? fmt::format("constant:{}", index) : x.initializer;
  parameter.shape = x.host->shape.empty() ? Shape{1} : x.host->shape;
  parameter.frozen = parameter.frozen || fixed || model.is_frozen(parameter.name);
  base::require(
      x.count() > 0 && model.parameter_names.insert(parameter.name).second,
      fmt::format("its weight '{}' is empty, or is used twice in a way that is not supported", parameter.name));
  if (!fixed && parameter.role != ir::ParameterRole::running_statistic) {
    model.rows.back().parameters += parameter.count();
    model.rows.back().trainable += parameter.frozen ? 0 : parameter.count();
  }
  model.parameters.push_back(std::move(parameter));
  model.initializers.push_back({.given = fixed ? as_finite_floats(*x.host) : x.host});
  return index;
}

std::shared_ptr<Slots> Lowering::open_slots(int channels, bool has_scale) {
  auto slots = std::make_shared<Slots>(Slots{has_scale, channels});
  if (has_scale) norms_.push_back(slots);
  return slots;
}

void Lowering::finish(const TensorInfo& output) {
  model.output = output;
  drop_unread_nodes();
  for (const std::shared_ptr<Slots>& norm : norms_) {
    const auto filled = [&](double value) {
      spend(norm->channels);
      return claim(constant({norm->channels}, Numbers(norm->channels, value)), {});
    };
    if (norm->scale == ir::no_parameter) norm->scale = filled(1);
    if (norm->shift == ir::no_parameter) norm->shift = filled(0);
  }
}

void Lowering::drop_unread_nodes() {
  std::set<int> read{model.output.node};
  for (int node = model.output.node; node >= 0; --node) {
    if (!read.contains(node)) continue;
    for (const TensorInfo& x : model.nodes[node].inputs) read.insert(x.node);
  }
  std::map<int, int> places{{model_input, model_input}};
  std::vector<Node> nodes;
  std::set<size_t> working_rows;
  for (const int old : read) {
    if (old == model_input) continue;
    Node& node = nodes.emplace_back(std::move(model.nodes[old]));
    for (TensorInfo& x : node.inputs) x.node = places.at(x.node);
    node.output.node = places[old] = static_cast<int>(nodes.size() - 1);
    working_rows.insert(node_rows_[old]);
  }
  model.nodes = std::move(nodes);
  model.output.node = places.at(model.output.node);
  std::vector<LayerSummary> rows;
  for (size_t row = 0; row < model.rows.size(); ++row) {
    if (working_rows.contains(row) || model.rows[row].parameters > 0) rows.push_back(model.rows[row]);
  }
  model.rows = std::move(rows);
}

base::ImageShape image_shape(const Shape& sizes) {
  checked_count(sizes);
  const size_t rank = sizes.size();
  return {static_cast<int>(rank > 0 ? sizes[rank - 1] : 1),
          static_cast<int>(rank > 2 ? product(sizes, 0, rank - 2) : 1),
          static_cast<int>(rank > 1 ? sizes[rank - 2] : 1)};
}

Tensor from_image(const TensorInfo& image) {
  const base::ImageShape shape = image.stored;
  return {.layout = Layout::dense({1, shape.height, shape.width, shape.channels}).transposed({0, 3, 1, 2}),
          .stored = image};
}

}  // namespace convoy::layers::imported
