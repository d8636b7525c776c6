// Norms, softmax and reductions: the ops that take many values together.

#include <algorithm>

#include "core/ir/ops/group_norm.hpp"
#include "core/ir/ops/layer_norm.hpp"
#include "core/ir/ops/softmax.hpp"
#include "core/layers/imported/call.hpp"
#include "core/layers/imported/primitives.hpp"
#include "core/layers/parts/norm.hpp"

namespace convoy::layers::imported {
namespace {

Shape other_axes(const Shape& axes, size_t rank) {
  Shape others = identity(rank);
  std::erase_if(others, [&](int64_t axis) { return std::ranges::count(axes, axis) > 0; });
  return others;
}

// `x` with `axes` moved to the end and merged.
Tensor merged_last(Lowering& to, const Tensor& x, const Shape& axes) {
  Shape order = other_axes(axes, x.rank()), sizes = permuted(x.shape(), order);
  sizes.push_back(checked_count(permuted(x.shape(), axes)));
  order.insert(order.end(), axes.begin(), axes.end());
  return to.reshape(x.transposed(order), sizes);
}

double epsilon_of(const Call& call) {
  const double eps = call.real("epsilon", 1e-5F);
  base::require(eps >= 0, "its epsilon must not be negative");
  return eps;
}

// A vector, shaped to broadcast along the channels of `x`.
Tensor per_channel(Lowering& to, const Tensor& vector, const Tensor& x) {
  Shape shape(x.rank() - 1, 1);
  shape[0] = vector.count();
  return to.reshape(vector, shape);
}

// N x C x anything, as images.
Tensor as_images(Lowering& to, const Tensor& x) {
  const Shape shape = x.shape();
  base::require(shape.size() >= 2, "it needs a tensor with channels");
  if (shape.size() == 4 && shape[0] == 1) return x;
  Shape swap = identity(shape.size());
  std::swap(swap[0], swap[1]);
  return to.reshape(x.transposed(swap), {1, shape[1], shape[0], product(shape, 2, shape.size())});
}

Tensor scaled_and_shifted(Call& call, const Tensor& x) {
  return plus(call.to, times(call.to, x, per_channel(call.to, call[1], x)), per_channel(call.to, call[2], x));
}

bool all_are(const Tensor& x, float value) {
  return x.host && std::ranges::all_of(x.host->floats, [=](float own) { return own == value; });
}

// Weight standardisation is exported as a batch norm of the weight, whose statistics other nodes work out. Ones and
// zeros stand for no scale and no bias.
Tensor standardised_weight(Call& call) {
  Lowering& to = call.to;
  base::require(call[0].rank() >= 2, "it needs a tensor with channels");
  const Tensor centred = minus(to, call[0], per_channel(to, call[3], call[0]));
  const Tensor factor = apply(to, apply(to, call[4], {.b = epsilon_of(call)}), {ir::Formula::Kind::power, -0.5});
  Tensor y = times(to, centred, per_channel(to, factor, centred));
  if (!all_are(call[1], 1)) y = times(to, y, per_channel(to, call[1], y));
  return all_are(call[2], 0) ? y : plus(to, y, per_channel(to, call[2], y));
}

Tensor batch_norm_node(Call& call) {
  if (call[0].host && !call[3].host) return standardised_weight(call);
  Lowering& to = call.to;
  const Tensor images = as_images(to, call[0]);
  const TensorInfo x = to.image(images, true);
  const std::string& weight = call[1].initializer;
  const bool frozen = call[3].initializer.empty() || call[4].initializer.empty() ||
                      to.model.is_frozen(weight.substr(0, weight.rfind('.')));
  const double momentum = 1 - call.real("momentum", 0.9F);
  base::require(momentum >= 0 && momentum <= 1, "its momentum must be from 0 to 1");
  const auto claim = [&](size_t input, const ir::Parameter& parameter) {
    base::require(to.can_claim(call[input]) && call[input].count() == x.stored.channels,
                  "it needs a scale, a bias, a mean and a variance of its own for each channel");
    return to.claim(call[input], parameter);
  };
  const ir::Parameter learned{.role = ir::ParameterRole::bias_or_norm};
  const ir::Parameter running{.role = ir::ParameterRole::running_statistic, .frozen = frozen, .momentum = momentum};
  const BatchNorm norm{
      {x.stored, epsilon_of(call), claim(1, learned), claim(2, learned)}, frozen, claim(3, running), claim(4, running)};
  const Tensor y =
      from_image(to.add({{x}, x, [=](ir::Builder& builder, const Values& v) { return norm.lower(builder, v[0]); }}));
  const Shape shape = call[0].shape();
  if (images.shape() == shape && shape[0] == 1) return y;
  Shape swap = identity(shape.size());
  std::swap(swap[0], swap[1]);
  return to.reshape(y, permuted(shape, swap)).transposed(swap);
}

// Normalises 1 x groups x anything over all but its groups.
Tensor group_norm(Lowering& to, const Tensor& x, double eps) {
  const Shape shape = x.shape();
  base::require(shape.size() > 2 && shape[0] == 1 && x.count() > 0, "it needs N x C x H x W images, or N x C x L");
  const int64_t groups = shape[1], channels = x.stored.stored.channels;
  // An exporter's view of images as groups needs no copy.
  const ir::View planes{.axes = {{channels, 1}, {x.count() / std::max<int64_t>(channels, 1), channels}}};
  const bool as_stored = !x.host && x.count() == x.stored.stored.count() && channels % groups == 0 &&
                         x.layout.view().axes == planes.simplified().axes;
  const TensorInfo input = as_stored ? x.stored : to.image(as_images(to, x), true);
  const std::shared_ptr<Slots> slots = to.open_slots(input.stored.channels, true);
  const TensorInfo y = to.add({input}, input.stored, [=](auto& builder, auto& extent, auto& values) {
    return ir::GroupNormalize{extent,    static_cast<int>(groups),     eps,
                              values[0], builder.master(slots->scale), builder.master(slots->shift)};
  });
  return {.layout = as_stored ? x.layout : to.reshape(from_image(y), shape).layout, .stored = y, .slots = slots};
}

Tensor instance_norm(Call& call) {
  const Tensor y = group_norm(call.to, call[0], epsilon_of(call));
  const bool spells_group_norm = call[0].rank() == 3 && all_are(call[1], 1) && all_are(call[2], 0);
  return spells_group_norm ? y : scaled_and_shifted(call, y);
}

Tensor group_norm_node(Call& call) {
  const int64_t groups = call.integer("num_groups");
  base::require(groups > 0, "it needs num_groups");
  const Tensor y =
      group_norm(call.to, call.to.reshape(call[0], {1, groups, call[0].count() / groups}), epsilon_of(call));
  base::require(call[0].rank() > 1, "it needs a tensor with channels");
  return scaled_and_shifted(call, call.to.reshape(y, call[0].shape()));
}

Shape trailing_axes(const Call& call) {
  const Shape all = identity(call[0].rank());
  return call.axes(call[0],
                   {all.begin() + static_cast<ptrdiff_t>(call.axis(call[0], call.integer("axis", -1))), all.end()});
}

Tensor layer_norm_node(Call& call) {
  const Tensor y = times(call.to, layer_norm(call.to, call[0], trailing_axes(call), epsilon_of(call)), call[1]);
  return call.has(2) ? plus(call.to, y, call[2]) : y;
}

Tensor squared(Lowering& to, const Tensor& x) { return apply(to, x, {ir::Formula::Kind::power, 2}); }

Tensor rms_norm(Call& call) {
  Lowering& to = call.to;
  const Tensor mean = reduce(to, squared(to, call[0]), trailing_axes(call), ir::PoolKind::average);
  const Tensor factor = apply(to, apply(to, mean, {.b = epsilon_of(call)}), {ir::Formula::Kind::power, -0.5});
  return times(to, times(to, call[0], factor), call[1]);
}

Tensor log_sum_exp(Lowering& to, const Tensor& x, const Shape& axes) {
  const Tensor largest = reduce(to, x, axes, ir::PoolKind::max);
  const Tensor total = sum(to, apply(to, minus(to, x, largest), {ir::Formula::Kind::exp}), axes);
  return plus(to, largest, apply(to, total, {ir::Formula::Kind::log}));
}

Tensor log_softmax(Call& call) {
  Lowering& to = call.to;
  const Shape axes = call.axes(call[0], {call.integer("axis", -1)});
  const Tensor shifted = minus(to, call[0], reduce(to, call[0], axes, ir::PoolKind::max));
  const Tensor total = sum(to, apply(to, shifted, {ir::Formula::Kind::exp}), axes);
  return minus(to, shifted, apply(to, total, {ir::Formula::Kind::log}));
}

Rule reduction(const std::function<Tensor(Lowering&, const Tensor&, const Shape&)>& over) {
  return [=](Call& call) {
    const Shape given = call.integers(1, "axes");
    if (given.empty() && call.integer("noop_with_empty_axes") != 0) return call[0];
    const Shape axes = call.axes(call[0], given.empty() ? identity(call[0].rank()) : given);
    Tensor y = over(call.to, call[0], axes);
    if (call.integer("keepdims", 1) != 0) return y;
    y.batch = call.batch;
    return call.reshape_as_file(y, permuted(call.file_shape(y), other_axes(axes, y.rank())));
  };
}

Rule global_pool(ir::PoolKind kind) {
  return [=](Call& call) { return reduce(call.to, call[0], other_axes({0, 1}, call[0].rank()), kind); };
}

}  // namespace

Tensor map_rows(Lowering& to, const Tensor& x, const Shape& axes,
                const std::function<TensorInfo(const TensorInfo&)>& make) {
  const Tensor merged = merged_last(to, x, axes);
  Order order(merged.layout, true);
  const base::ImageShape wanted = image_shape(order.sizes());
  TensorInfo rows = to.dense(to.arrange(merged, order), wanted);
  if (rows.stored.channels != wanted.channels) rows.stored = wanted;
  const TensorInfo result = make(rows);

  Shape shape = x.shape(), moved = other_axes(axes, x.rank());
  if (axes.size() == 1) order.factors.back() = shape[axes[0]] = result.stored.channels;
  moved.insert(moved.end(), axes.begin(), axes.end());
  return {.layout = order.restore(permuted(shape, moved)).transposed(inverse(moved)), .stored = result};
}

Tensor softmax(Lowering& to, const Tensor& x, size_t axis) {
  return map_rows(to, x, {static_cast<int64_t>(axis)}, [&](const TensorInfo& rows) {
    return to.add({rows}, rows.stored, [](auto&, auto& extent, auto& values) {
      return ir::Softmax{extent, values[0]};
    });
  });
}

Tensor layer_norm(Lowering& to, const Tensor& x, const Shape& axes, double eps) {
  std::shared_ptr<Slots> slots;
  Tensor y = map_rows(to, x, axes, [&](const TensorInfo& rows) {
    slots = to.open_slots(rows.stored.channels, true);
    return to.add({rows}, rows.stored, [=](auto& builder, auto& extent, auto& values) {
      return ir::LayerNormalize{extent, eps, values[0], builder.master(slots->scale), builder.master(slots->shift)};
    });
  });
  y.slots = slots;
  return y;
}

// It is a global pool, with all the axes that stay as its channels.
Tensor reduce(Lowering& to, const Tensor& x, const Shape& axes, ir::PoolKind kind) {
  const Tensor merged = merged_last(to, x, other_axes(axes, x.rank()));
  const Order order(merged.layout, true);
  base::ImageShape input = image_shape(order.sizes());
  const Tensor pixels = to.arrange(merged, order);
  if (!pixels.host && pixels.is_whole() && pixels.stored.stored.channels == input.channels)
    input = pixels.stored.stored;
  const ir::Window whole{input.height, input.width, input.height, input.width};
  Shape shape = x.shape();
  for (const int64_t axis : axes) shape[axis] = 1;
  return {.layout = Layout::dense(shape),
          .stored =
              to.add({to.dense(pixels, input, true)}, {input.channels}, [=](auto& builder, auto& extent, auto& values) {
                return ir::Pool{{kind, builder.extent(input), extent, whole}, values[0]};
              })};
}

Tensor sum(Lowering& to, const Tensor& x, const Shape& axes) {
  return apply(to, reduce(to, x, axes, ir::PoolKind::average),
               {.a = static_cast<double>(checked_count(permuted(x.shape(), axes)))});
}

void list_norm_rules(Rules& rules) {
  rules["BatchNormalization"] = batch_norm_node;
  rules["InstanceNormalization"] = instance_norm;
  rules["GroupNormalization"] = group_norm_node;
  rules["LayerNormalization"] = layer_norm_node;
  rules["RMSNormalization"] = rms_norm;
  rules["Softmax"] = [](Call& c) { return softmax(c.to, c[0], c.axis(c[0], c.integer("axis", -1))); };
  rules["LogSoftmax"] = log_softmax;
  rules["GlobalAveragePool"] = global_pool(ir::PoolKind::average);
  rules["GlobalMaxPool"] = global_pool(ir::PoolKind::max);
  rules["ReduceSum"] = reduction(sum);
  rules["ReduceMean"] =
      reduction([](auto& to, auto& x, auto& axes) { return reduce(to, x, axes, ir::PoolKind::average); });
  rules["ReduceMax"] = reduction([](auto& to, auto& x, auto& axes) { return reduce(to, x, axes, ir::PoolKind::max); });
  rules["ReduceMin"] = reduction([](Lowering& to, const Tensor& x, const Shape& axes) {
    return apply(to, reduce(to, apply(to, x, {.a = -1}), axes, ir::PoolKind::max), {.a = -1});
  });
  rules["ReduceLogSumExp"] = reduction(log_sum_exp);
  rules["ReduceL1"] = reduction([](Lowering& to, const Tensor& x, const Shape& axes) {
    return sum(to, apply(to, x, {ir::Formula::Kind::leaky, -1}), axes);
  });
  rules["ReduceL2"] = reduction([](Lowering& to, const Tensor& x, const Shape& axes) {
    // The small term keeps the gradient at 0 finite.
    return apply(to, apply(to, sum(to, squared(to, x), axes), {.b = 1e-30}), {ir::Formula::Kind::power, 0.5});
  });
}

}  // namespace convoy::layers::imported
