// The primitives that work element by element, and ONNX's ops over them.

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "core/ir/ops/add.hpp"
#include "core/ir/ops/dropout.hpp"
#include "core/ir/ops/multiply.hpp"
#include "core/layers/imported/call.hpp"
#include "core/layers/imported/primitives.hpp"

namespace convoy::layers::imported {
namespace {

using ir::Activation;
using Kind = ir::Formula::Kind;

constexpr double unbounded = std::numeric_limits<double>::infinity();

// Whether `vector`, broadcast over `x`, gives each of its elements to one channel of what `x` is a view of.
bool runs_along_channels(const Tensor& x, const Tensor& vector) {
  const int64_t channels = x.slots->channels;
  if (vector.count() != channels || broadcast_shapes(x.shape(), vector.shape()) != x.shape()) return false;
  const Order order(x.layout);
  const auto own = x.layout.reshaped(order.factors), other = vector.layout.broadcast(x.shape()).reshaped(order.factors);
  const ir::View by_channel{.axes = {{x.count() / channels, 0}, {channels, 1}}};
  return own && other && own->transposed(order.permutation).is_dense(x.stored.stored.count()) &&
         other->transposed(order.permutation).view().axes == by_channel.simplified().axes;
}

bool fill_slot(Lowering& to, const Tensor& x, const Tensor& vector, int Slots::*slot) {
  if (!x.slots || !x.sole || x.slots->shift != ir::no_parameter || (*x.slots).*slot != ir::no_parameter) return false;
  if (slot == &Slots::scale && !x.slots->has_scale) return false;
  if (!to.can_claim(vector) || vector.host->shape.empty() || !runs_along_channels(x, vector)) return false;
  (*x.slots).*slot = to.claim(vector, {.role = ir::ParameterRole::bias_or_norm});
  return true;
}

// What normalises the model's input is not trained.
Tensor fixed_beside(const Lowering& to, const Tensor& other, Tensor x) {
  if (other.is_input && x.host && x.count() <= to.model.input.stored.channels) x.initializer.clear();
  return x;
}

template <typename Op>
Tensor combine_elements(Lowering& to, Tensor a, Tensor b, int Slots::*slot) {
  if (fill_slot(to, a, b, slot)) return a;
  if (fill_slot(to, b, a, slot)) return b;
  const Shape shape = broadcast_shapes(a.shape(), b.shape());
  // The result lies as `a` does.
  const auto merit = [&](const Tensor& x) { return std::pair(x.count(), !x.host); };
  if (merit(b) > merit(a)) std::swap(a, b);
  b = fixed_beside(to, a, b);
  if (const auto value = to.uniform_value(b)) {
    return apply(to, a, slot == &Slots::scale ? ir::Formula{.a = *value} : ir::Formula{.b = *value}).broadcast(shape);
  }
  const Order order(a.layout.broadcast(shape));
  TensorInfo first = to.dense(to.arrange(a.broadcast(shape), order), image_shape(order.sizes()));
  TensorInfo second = to.dense(to.arrange(b.broadcast(shape), order), first.stored);
  const bool agree = first.stored == second.stored;
  // The later one comes last, where a kernel can fuse its maker with this op.
  if (first.node > second.node) std::swap(first, second);
  TensorInfo result =
      to.add({first, second}, agree ? first.stored : image_shape(order.sizes()), [](auto&, auto& extent, auto& x) {
        return Op{extent, x[0], x[1]};
      });
  if (!agree) result.stored = {static_cast<int>(result.stored.count())};
  return {.layout = order.restore(shape), .stored = result, .is_input = a.is_input && b.is_known()};
}

Tensor second_operand(Call& call) { return fixed_beside(call.to, call[0], call.operand(1)); }

// Known values are worked out at import, so that x / deviation stays one op.
Tensor reciprocal(Lowering& to, const Tensor& x) {
  if (!x.is_known()) return apply(to, x, {Kind::power, -1});
  Numbers values = to.numbers(x);
  for (double& value : values) value = 1 / value;
  return to.constant(x.shape(), values);
}

Tensor clamped(Lowering& to, const Tensor& x, double least, double most) {
  if (x.is_known()) {
    Numbers values = to.numbers(x);
    for (double& value : values) value = std::min(std::max(value, least), most);
    return to.constant(x.shape(), values, x.host->type);
  }
  if (least == 0 && (most == 6 || most == unbounded))
    return activate(to, x, most == 6 ? Activation::relu6 : Activation::relu);
  return apply(to, x, {Kind::clamp, least, most});
}

// max(a, b) is b + relu(a - b), and min(a, b) is b - relu(b - a).
Tensor extreme(Call& call, double sign) {
  if (call.node.inputs.size() == 1) return call[0];
  base::require(call.node.inputs.size() == 2, "it is supported with at most two inputs");
  const size_t bound = call[0].is_known() ? 0 : 1;
  Tensor a = call.operand(1 - bound), b = call.operand(bound);
  if (const auto value = call.to.uniform_value(b)) {
    return clamped(call.to, a, sign > 0 ? *value : -unbounded, sign > 0 ? unbounded : *value)
        .broadcast(broadcast_shapes(a.shape(), b.shape()));
  }
  a.sole = b.sole = false;
  const Tensor difference = minus(call.to, a, b);
  return plus(call.to, b, clamped(call.to, difference, sign > 0 ? 0 : -unbounded, sign > 0 ? unbounded : 0));
}

Tensor gelu(Call& call) {
  if (call.text("approximate", "none") == "none") return activate(call.to, call[0], Activation::gelu);
  // x (1 + tanh(z)) / 2 is x sigmoid(2 z).
  Lowering& to = call.to;
  const double slope = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  const Tensor factor = apply(to, apply(to, call[0], {Kind::power, 2}), {.a = 0.044715 * slope, .b = slope});
  return times(to, call[0], activate(to, times(to, call[0], factor), Activation::sigmoid));
}

Tensor hard_sigmoid(Call& call) {
  const double alpha = call.real("alpha", 0.2F), beta = call.real("beta", 0.5F);
  if (alpha == 1.0F / 6 && beta == 0.5) return activate(call.to, call[0], Activation::hard_sigmoid);
  return clamped(call.to, apply(call.to, call[0], {.a = alpha, .b = beta}), 0, 1);
}

Tensor leaky_relu(Call& call) {
  const double alpha = call.real("alpha", 0.01F);
  return alpha == 0.01F ? activate(call.to, call[0], Activation::leaky_relu)
                        : apply(call.to, call[0], {Kind::leaky, alpha});
}

// The part above 0, plus what `below` makes of the rest.
Tensor bent(Call& call, const std::function<Tensor(const Tensor&)>& below) {
  const Tensor above = activate(call.to, call[0], Activation::relu);
  return plus(call.to, above, below(clamped(call.to, call[0], -unbounded, 0)));
}

// Below 0 it is alpha (exp(rate x) - 1).
Tensor elu(Call& call, double alpha, double rate = 1) {
  return bent(call, [&](const Tensor& x) {
    return apply(call.to, apply(call.to, apply(call.to, x, {.a = rate}), {Kind::exp}), {.a = alpha, .b = -alpha});
  });
}

Tensor dropout(Call& call) {
  const double rate = call.number(1, 0.5);
  if (call.number(2, 0) == 0 || rate == 0) return call[0];
  base::require(rate > 0 && rate < 1, "its ratio must be from 0 to below 1");
  const Order order(call[0].layout);
  const TensorInfo x = call.to.dense(call.to.arrange(call[0], order), image_shape(order.sizes()));
  const TensorInfo y =
      call.to.add({{x}, x, [=](ir::Builder& builder, const Values& values) {
                     const int stream = builder.next_random_stream();
                     if (!builder.mode.training) return values[0];
                     return builder.apply(ir::Dropout{builder.extent(x.stored), rate, stream, values[0]});
                   }});
  return {.layout = order.restore(call[0].shape()), .stored = y};
}

}  // namespace

Tensor map_elements(Lowering& to, const Tensor& x, const MakeOp& make) {
  const Order order(x.layout);
  const TensorInfo input = to.dense(to.arrange(x, order), image_shape(order.sizes()));
  return {.layout = order.restore(x.shape()), .stored = to.add({input}, input.stored, make)};
}

Tensor activate(Lowering& to, const Tensor& x, Activation function) {
  return map_elements(to, x, [=](auto&, auto& extent, auto& values) {
    return ir::Activate{function, extent, values[0]};
  });
}

Tensor apply(Lowering& to, const Tensor& x, const ir::Formula& formula) {
  const bool is_affine = formula.kind == Kind::affine;
  if (is_affine && formula.a == 1 && formula.b == 0) return x;
  if (is_affine && x.is_known()) {
    Numbers values = to.numbers(x);
    for (double& value : values) value = formula.a * value + formula.b;
    return to.constant(x.shape(), values);
  }
  Tensor y = map_elements(to, x, [=](auto&, auto& extent, auto& values) {
    return ir::Pointwise{formula, extent, values[0]};
  });
  y.is_input = x.is_input && is_affine;
  return y;
}

Tensor plus(Lowering& to, const Tensor& a, const Tensor& b) {
  return combine_elements<ir::Add>(to, a, b, &Slots::shift);
}

Tensor minus(Lowering& to, const Tensor& a, const Tensor& b) { return plus(to, a, apply(to, b, {.a = -1})); }

Tensor times(Lowering& to, const Tensor& a, const Tensor& b) {
  return combine_elements<ir::Multiply>(to, a, b, &Slots::scale);
}

void list_arithmetic_rules(Rules& rules) {
  const std::pair<const char*, Activation> activations[] = {{"Relu", Activation::relu},
                                                            {"Sigmoid", Activation::sigmoid},
                                                            {"Tanh", Activation::tanh},
                                                            {"HardSwish", Activation::hard_swish}};
  for (const auto& entry : activations) {
    rules[entry.first] = [function = entry.second](Call& c) { return activate(c.to, c[0], function); };
  }
  const std::pair<const char*, ir::Formula> formulas[] = {
      {"Neg", {.a = -1}},   {"Abs", {Kind::leaky, -1}}, {"Sqrt", {Kind::power, 0.5}}, {"Reciprocal", {Kind::power, -1}},
      {"Exp", {Kind::exp}}, {"Log", {Kind::log}},       {"Erf", {Kind::erf}},         {"Softplus", {Kind::softplus}}};
  for (const auto& entry : formulas) {
    rules[entry.first] = [formula = entry.second](Call& c) { return apply(c.to, c[0], formula); };
  }
  rules["Add"] = [](Call& c) { return plus(c.to, c.operand(0), c.operand(1)); };
  rules["Mul"] = [](Call& c) { return times(c.to, c.operand(0), c.operand(1)); };
  rules["Sub"] = [](Call& c) { return minus(c.to, c.operand(0), second_operand(c)); };
  rules["Div"] = [](Call& c) { return times(c.to, c.operand(0), reciprocal(c.to, second_operand(c))); };
  rules["Pow"] = [](Call& c) { return apply(c.to, c[0], {Kind::power, c.number(1, 1)}); };
  rules["Max"] = [](Call& c) { return extreme(c, 1); };
  rules["Min"] = [](Call& c) { return extreme(c, -1); };
  rules["Clip"] = [](Call& c) { return clamped(c.to, c[0], c.number(1, -unbounded), c.number(2, unbounded)); };
  rules["PRelu"] = [](Call& c) {
    // A single slope is a scalar, which stays fixed.
    return bent(c, [&](const Tensor& x) { return times(c.to, x, c[1]); });
  };
  rules["Mish"] = [](Call& c) {
    return times(c.to, c[0], activate(c.to, apply(c.to, c[0], {Kind::softplus}), Activation::tanh));
  };
  rules["Elu"] = [](Call& c) { return elu(c, c.real("alpha", 1)); };
  rules["Celu"] = [](Call& c) { return elu(c, c.real("alpha", 1), 1 / c.real("alpha", 1)); };
  rules["Selu"] = [](Call& c) {
    return apply(c.to, elu(c, c.real("alpha", 1.67326319F)), {.a = c.real("gamma", 1.05070102F)});
  };
  rules["Softsign"] = [](Call& c) {
    return times(c.to, c[0], reciprocal(c.to, apply(c.to, apply(c.to, c[0], {Kind::leaky, -1}), {.b = 1})));
  };
  rules["Gelu"] = gelu;
  rules["HardSigmoid"] = hard_sigmoid;
  rules["LeakyRelu"] = leaky_relu;
  rules["Dropout"] = dropout;
}

}  // namespace convoy::layers::imported
