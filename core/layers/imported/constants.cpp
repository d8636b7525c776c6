// Arithmetic on values that are known at import: shapes, indices and masks.

#include <algorithm>
#include <cmath>

#include "core/layers/imported/call.hpp"

namespace convoy::layers::imported {
namespace {

using Scalars = const Numbers&;

struct Folding {
  const char* type;
  size_t inputs;  // 0 for any number
  double (*function)(Scalars x);
  bool gives_truth = false;
};

constexpr Folding foldings[] = {
    {"Add", 2, [](Scalars x) { return x[0] + x[1]; }},
    {"Sub", 2, [](Scalars x) { return x[0] - x[1]; }},
    {"Mul", 2, [](Scalars x) { return x[0] * x[1]; }},
    {"Div", 2, [](Scalars x) { return x[0] / x[1]; }},
    {"Mod", 2, [](Scalars x) { return x[0] - x[1] * std::floor(x[0] / x[1]); }},
    {"Pow", 2, [](Scalars x) { return std::pow(x[0], x[1]); }},
    {"Max", 0, [](Scalars x) { return std::ranges::max(x); }},
    {"Min", 0, [](Scalars x) { return std::ranges::min(x); }},
    {"Neg", 1, [](Scalars x) { return -x[0]; }},
    {"Abs", 1, [](Scalars x) { return std::abs(x[0]); }},
    {"Sqrt", 1, [](Scalars x) { return std::sqrt(x[0]); }},
    {"Reciprocal", 1, [](Scalars x) { return 1 / x[0]; }},
    {"Floor", 1, [](Scalars x) { return std::floor(x[0]); }},
    {"Ceil", 1, [](Scalars x) { return std::ceil(x[0]); }},
    {"Round", 1, [](Scalars x) { return std::nearbyint(x[0]); }},
    {"Sign", 1, [](Scalars x) -> double { return (x[0] > 0) - (x[0] < 0); }},
    {"Exp", 1, [](Scalars x) { return std::exp(x[0]); }},
    {"Log", 1, [](Scalars x) { return std::log(x[0]); }},
    {"Sin", 1, [](Scalars x) { return std::sin(x[0]); }},
    {"Cos", 1, [](Scalars x) { return std::cos(x[0]); }},
    {"Where", 3, [](Scalars x) { return x[0] != 0 ? x[1] : x[2]; }},
    {"Equal", 2, [](Scalars x) -> double { return x[0] == x[1]; }, true},
    {"Less", 2, [](Scalars x) -> double { return x[0] < x[1]; }, true},
    {"Greater", 2, [](Scalars x) -> double { return x[0] > x[1]; }, true},
    {"LessOrEqual", 2, [](Scalars x) -> double { return x[0] <= x[1]; }, true},
    {"GreaterOrEqual", 2, [](Scalars x) -> double { return x[0] >= x[1]; }, true},
    {"Not", 1, [](Scalars x) -> double { return x[0] == 0; }, true},
    {"And", 2, [](Scalars x) -> double { return x[0] != 0 && x[1] != 0; }, true},
    {"Or", 2, [](Scalars x) -> double { return x[0] != 0 || x[1] != 0; }, true},
};

Tensor fold(Call& call, const Folding& folding) {
  const size_t inputs = call.node.inputs.size();
  base::require(inputs > 0 && (inputs == folding.inputs || folding.inputs == 0), "it has the wrong number of inputs");
  Shape shape;
  for (size_t input = 0; input < inputs; ++input) shape = broadcast_shapes(shape, call[input].shape());
  std::vector<Numbers> operands;
  for (size_t input = 0; input < inputs; ++input) operands.push_back(call.to.numbers(call[input].broadcast(shape)));
  Numbers results(operands[0].size()), scalars(inputs);
  const bool truncates = call.integer("fmod") != 0 && inputs == 2;
  for (size_t index = 0; index < results.size(); ++index) {
    for (size_t input = 0; input < inputs; ++input) scalars[input] = operands[input][index];
    results[index] = truncates ? std::fmod(scalars[0], scalars[1]) : folding.function(scalars);
  }
  const int type = call[folding.inputs == 3 ? 1 : 0].host->type;
  return call.to.constant(shape, results, folding.gives_truth ? OnnxTensor::boolean : type);
}

Tensor constant_node(Call& call) {
  const auto& attributes = call.node.attributes;
  if (const auto tensor = call.attribute("value", SharedTensor{})) return {Layout::dense(tensor->shape), tensor};
  if (attributes.contains("value_float")) return call.to.scalar(call.real("value_float", 0));
  if (attributes.contains("value_int")) {
    return call.to.constant({}, {static_cast<double>(call.integer("value_int"))}, OnnxTensor::int64);
  }
  const auto reals = call.attribute("value_floats", std::vector<float>{});
  if (!reals.empty()) return call.to.constant({std::ssize(reals)}, {reals.begin(), reals.end()});
  base::require(attributes.contains("value_ints"), "it holds no numbers");
  const Shape wholes = call.attribute("value_ints", Shape{});
  return call.to.constant({std::ssize(wholes)}, {wholes.begin(), wholes.end()}, OnnxTensor::int64);
}

Tensor constant_of_shape(Call& call) {
  const auto value = call.attribute("value", shared_tensor({.floats = {0}}));
  base::require(checked_count(value->shape) == 1, "its value must be one number");
  return Tensor{{}, value}.broadcast(call.integers(0));
}

Tensor shape_node(Call& call) {
  const Shape shape = call.file_shape(call[0]);
  const int64_t rank = std::ssize(shape);
  const auto place = [&](int64_t given) { return std::clamp<int64_t>(given < 0 ? given + rank : given, 0, rank); };
  const int64_t first = place(call.integer("start")), end = std::max(first, place(call.integer("end", rank)));
  return call.to.constant({end - first}, {shape.begin() + first, shape.begin() + end}, OnnxTensor::int64);
}

Tensor range(Call& call) {
  const double first = call.number(0, 0), step = call.number(2, 1),
               steps = std::ceil((call.number(1, 0) - first) / step);
  base::require(steps < 0x1p31, "its range is too long");
  const auto count = static_cast<int64_t>(std::max(steps, 0.0));
  call.to.spend(count);
  Numbers values;
  for (int64_t index = 0; index < count; ++index) values.push_back(first + static_cast<double>(index) * step);
  return call.to.constant({count}, values, call[0].host->type);
}

Tensor cast(Call& call, int64_t type) {
  if (OnnxTensor::is_real(type) && (!call[0].host || call[0].host->is_real())) return call[0];
  const int kept = OnnxTensor::is_real(type)     ? OnnxTensor::float32
                   : type == OnnxTensor::boolean ? OnnxTensor::boolean
                                                 : OnnxTensor::int64;
  base::require(type != 10 && type < 14, "it casts to a narrow float; export the model in float32");
  return call.to.constant(call[0].shape(), call.to.numbers(call[0]), kept);
}

Tensor cumulative_sum(Call& call) {
  base::require(call.integer("exclusive") == 0 && call.integer("reverse") == 0, "it is supported in its plain form");
  const Shape shape = call[0].shape();
  const size_t axis = checked_axis(std::llround(call.number(1, 0)), shape.size());
  const int64_t stride = product(shape, axis + 1, shape.size());
  Numbers values = call.to.numbers(call[0]);
  for (int64_t index = 0; index < std::ssize(values); ++index) {
    if (index / stride % shape[axis] > 0) values[index] += values[index - stride];
  }
  return call.to.constant(shape, values, call[0].host->type);
}

Tensor reduce_product(Call& call) {
  base::require(call[0].rank() == 1, "it is supported on a list of sizes");
  double result = 1;
  for (const double value : call.to.numbers(call[0])) result *= value;
  return call.to.constant(call.integer("keepdims", 1) != 0 ? Shape{1} : Shape{}, {result}, call[0].host->type);
}

}  // namespace

// It wraps the rules that work on the device, so it comes after them.
void list_constant_rules(Rules& rules) {
  for (const Folding& folding : foldings) {
    rules[folding.type] = [&folding, on_device = rules[folding.type]](Call& call) {
      bool known = true;
      for (size_t input = 0; input < call.node.inputs.size(); ++input) known = known && call[input].is_known();
      return known || !on_device ? fold(call, folding) : on_device(call);
    };
  }
  rules["Constant"] = constant_node;
  rules["ConstantOfShape"] = constant_of_shape;
  rules["Shape"] = shape_node;
  rules["Size"] = [](Call& c) {
    return c.to.constant({}, {static_cast<double>(checked_count(c.file_shape(c[0])))}, OnnxTensor::int64);
  };
  rules["Range"] = range;
  rules["Cast"] = [](Call& c) { return cast(c, c.integer("to")); };
  rules["CastLike"] = [](Call& c) { return cast(c, c[1].host ? c[1].host->type : OnnxTensor::float32); };
  rules["CumSum"] = cumulative_sum;
  rules["ReduceProd"] = reduce_product;
}

}  // namespace convoy::layers::imported
