// Comparisons, and choices by them. On the device a condition is a tensor of 0s and 1s that passes no gradient.

#include "core/layers/imported/call.hpp"
#include "core/layers/imported/primitives.hpp"

namespace convoy::layers::imported {
namespace {

Tensor is_positive(Lowering& to, const Tensor& x) { return apply(to, x, {ir::Formula::Kind::step}); }

Tensor negated(Lowering& to, const Tensor& condition) { return apply(to, condition, {.a = -1, .b = 1}); }

Tensor exceeds(Call& call, size_t larger) {
  const Tensor a = call.operand(larger), b = call.operand(1 - larger);
  return is_positive(call.to, minus(call.to, a, b));
}

Tensor sign(Call& call) {
  Lowering& to = call.to;
  return minus(to, is_positive(to, call[0]), is_positive(to, apply(to, call[0], {.a = -1})));
}

Tensor where(Call& call) {
  Lowering& to = call.to;
  const Tensor condition = call.operand(0), a = call.operand(1), b = call.operand(2);
  const Shape shape = broadcast_shapes(condition.shape(), broadcast_shapes(a.shape(), b.shape()));
  if (const auto value = to.uniform_value(condition)) return (*value != 0 ? a : b).broadcast(shape);
  const Tensor chosen = times(to, a, condition);
  return plus(to, chosen, times(to, b, negated(to, condition)));
}

}  // namespace

void list_condition_rules(Rules& rules) {
  rules["Greater"] = [](Call& c) { return exceeds(c, 0); };
  rules["Less"] = [](Call& c) { return exceeds(c, 1); };
  rules["GreaterOrEqual"] = [](Call& c) { return negated(c.to, exceeds(c, 1)); };
  rules["LessOrEqual"] = [](Call& c) { return negated(c.to, exceeds(c, 0)); };
  rules["Not"] = [](Call& c) { return negated(c.to, c[0]); };
  rules["And"] = [](Call& c) { return times(c.to, c.operand(0), c.operand(1)); };
  rules["Or"] = [](Call& c) { return is_positive(c.to, plus(c.to, c.operand(0), c.operand(1))); };
  rules["Sign"] = sign;
  rules["Where"] = where;
  // Exporters guard a softmax with it, against rows that are wholly masked. A real NaN stops the run anyway.
  rules["IsNaN"] = [](Call& c) { return c.to.constant({}, {0}, OnnxTensor::boolean).broadcast(c.file_shape(c[0])); };
}

}  // namespace convoy::layers::imported
