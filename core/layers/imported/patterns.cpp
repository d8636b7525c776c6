// Finds what an exporter spelt out in several nodes, by looking back from the last of them. The earlier ones have been
// added already, and are dropped in the end if nothing else reads them.

#include <cmath>
#include <numbers>

#include "core/layers/imported/call.hpp"
#include "core/layers/imported/primitives.hpp"

namespace convoy::layers::imported {
namespace {

using OnnxNode = OnnxGraph::Node;

std::optional<double> scalar_named(const Call& call, const std::string& name) {
  const Tensor& x = call.tensor(name);
  return x.count() == 1 ? call.to.uniform_value(x) : std::nullopt;
}

bool is_about(std::optional<double> value, double expected) { return value && std::abs(*value - expected) < 1e-6; }

// A value, and the scalars that it was multiplied or divided by.
struct Scaled {
  std::string name;
  double factor = 1;
};

Scaled unscaled(const Call& call, Scaled x) {
  const OnnxNode *product = call.maker(x.name, "Mul"), *quotient = call.maker(x.name, "Div");
  for (size_t side = 0; product != nullptr && side < 2; ++side) {
    if (const auto factor = scalar_named(call, product->inputs[side]))
      return {product->inputs[1 - side], x.factor * *factor};
  }
  const auto divisor = quotient != nullptr ? scalar_named(call, quotient->inputs[1]) : std::nullopt;
  return divisor ? Scaled{quotient->inputs[0], x.factor / *divisor} : x;
}

// Whether `gate` is 1 + erf(x / sqrt(2)).
bool is_erf_gate(const Call& call, const std::string& gate, const std::string& x) {
  const OnnxNode* sum = call.maker(gate, "Add");
  for (size_t side = 0; sum != nullptr && side < 2; ++side) {
    const OnnxNode* erf = call.maker(sum->inputs[side], "Erf");
    if (erf == nullptr || !is_about(scalar_named(call, sum->inputs[1 - side]), 1)) continue;
    const Scaled argument = unscaled(call, {erf->inputs[0]});
    return argument.name == x && is_about(argument.factor, 1 / std::numbers::sqrt2);
  }
  return false;
}

// The product of x, its gate and a half, grouped in any way.
std::optional<std::string> gelu_input(const Call& call, const std::string& outer, const std::string& inner) {
  const OnnxNode* product = call.maker(inner, "Mul");
  if (product == nullptr) return std::nullopt;
  const std::string factors[] = {outer, product->inputs[0], product->inputs[1]};
  for (size_t x = 0; x < 3; ++x) {
    for (const size_t gate : {(x + 1) % 3, (x + 2) % 3}) {
      if (is_erf_gate(call, factors[gate], factors[x]) && is_about(scalar_named(call, factors[3 - x - gate]), 0.5)) {
        return factors[x];
      }
    }
  }
  return std::nullopt;
}

std::optional<Tensor> gated_activation(const Call& call) {
  for (size_t side = 0; side < 2; ++side) {
    const std::string &x = call.node.inputs[side], &gate = call.node.inputs[1 - side];
    if (const auto input = gelu_input(call, x, gate); input && !call.tensor(*input).host) {
      return activate(call.to, call.tensor(*input), ir::Activation::gelu);
    }
    if (call[side].host) continue;
    const OnnxNode *soft = call.maker(gate, "Sigmoid"), *hard = call.maker(gate, "HardSigmoid");
    if (soft != nullptr && soft->inputs[0] == x) return activate(call.to, call[side], ir::Activation::silu);
    if (hard != nullptr && hard->inputs[0] == x && is_about(call.earlier(*hard).real("alpha", 0), 1.0 / 6) &&
        is_about(call.earlier(*hard).real("beta", 0.5F), 0.5)) {
      return activate(call.to, call[side], ir::Activation::hard_swish);
    }
  }
  return std::nullopt;
}

// The axes of a mean that keeps them; none if it is no such thing.
Shape mean_axes(const Call& call, const OnnxNode* mean) {
  if (mean == nullptr) return {};
  const Call earlier = call.earlier(*mean);
  return earlier.integer("keepdims", 1) != 0 ? earlier.axes(earlier[0], earlier.integers(1, "axes")) : Shape{};
}

// (x - mean) / sqrt(mean((x - mean)^2) + eps)
std::optional<Tensor> spelt_layer_norm(const Call& call) {
  const OnnxNode *centred = call.maker(call.node.inputs[0], "Sub"), *root = call.maker(call.node.inputs[1], "Sqrt");
  const OnnxNode* sum = root != nullptr ? call.maker(root->inputs[0], "Add") : nullptr;
  if (centred == nullptr || sum == nullptr || call.tensor(centred->inputs[0]).host) return std::nullopt;
  const OnnxNode *mean = call.maker(centred->inputs[1], "ReduceMean"),
                 *variance = call.maker(sum->inputs[0], "ReduceMean");
  const Shape axes = mean_axes(call, mean);
  const auto eps = scalar_named(call, sum->inputs[1]);
  if (axes.empty() || axes != mean_axes(call, variance) || !eps || mean->inputs[0] != centred->inputs[0])
    return std::nullopt;
  const OnnxNode* square = call.maker(variance->inputs[0], "Pow");
  const OnnxNode* again = square != nullptr ? call.maker(square->inputs[0], "Sub") : nullptr;
  if (again == nullptr || again->inputs != centred->inputs || !is_about(call.earlier(*square).number(1, 1), 2)) {
    return std::nullopt;
  }
  return layer_norm(call.to, call.tensor(centred->inputs[0]), axes, *eps);
}

std::optional<Tensor> spelt_attention(const Call& call) {
  const OnnxNode* normalised = call.maker(call.node.inputs[0], "Softmax");
  if (normalised == nullptr || call[0].rank() < 3) return std::nullopt;
  const Scaled scores = unscaled(call, {normalised->inputs[0]});
  const OnnxNode* product = call.maker(scores.name, "MatMul");
  if (product == nullptr || call.axis(call[0], call.earlier(*normalised).integer("axis", -1)) != call[0].rank() - 1) {
    return std::nullopt;
  }
  const Scaled q = unscaled(call, {product->inputs[0]}), k = unscaled(call, {product->inputs[1]});
  const Tensor &queries = call.tensor(q.name), &keys = call.tensor(k.name), &values = call[1];
  if (queries.host || keys.host || values.host || values.rank() != call[0].rank() ||
      queries.shape() != values.shape() || keys.shape() != values.flipped().shape()) {
    return std::nullopt;
  }
  return attend(call.to, queries, keys.flipped(), values, scores.factor * q.factor * k.factor);
}

}  // namespace

std::optional<Tensor> recognise(const Call& call) {
  if (call.node.inputs.size() != 2 || !call.has(0) || !call.has(1) || (call[0].host && call[1].host)) {
    return std::nullopt;
  }
  if (call.node.type == "Mul") return gated_activation(call);
  if (call.node.type == "Div") return spelt_layer_norm(call);
  return call.node.type == "MatMul" ? spelt_attention(call) : std::nullopt;
}

}  // namespace convoy::layers::imported
