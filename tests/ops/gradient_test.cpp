// The gradient rules against central differences of the plain forward ops, in f64.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "core/backends/cases/chain.hpp"
#include "core/base/random.hpp"
#include "core/ir/backward.hpp"
#include "tests/ops/host_inputs.hpp"
#include "tests/ops/random_cases.hpp"
#include "tests/support/device.hpp"

namespace convoy::testing {
namespace {

using namespace backends;
using base::DType;
using plan::HostValues;

// A forward op's graph, extended by its gradient rule.
struct BothWays {
  explicit BothWays(const Graph& forward)
      : builder(forward, {.training = true}), y(outputs_of(forward.ops.back()).front()) {
    Graph& graph = builder.graph;
    std::vector<ValueId> activations;
    for (const Operand& operand : operands_of(forward.ops.back())) {
      if (operand.written || operand.content == Content::moments) continue;
      if (operand.content == Content::activation) {
        activations.push_back(operand.id);
        continue;
      }
      graph.values[operand.id].parameter = static_cast<int>(graph.parameters.size());
      graph.parameters.push_back({"parameter", {operand.count}});
      gradients[operand.id] = builder.gradient(graph.values[operand.id].parameter);
    }
    dy = builder.reals(graph.values[y].count);
    Backward pass(builder, activations);
    pass.run(y, dy);
    for (const ValueId x : activations) gradients[x] = pass.gradient_of_input(x);
  }

  Builder builder;
  ValueId y, dy = no_value;
  std::map<ValueId, ValueId> gradients;  // by the input that they belong to
};

// Padding is NaN in `weights`.
double live_dot(const std::vector<double>& weights, const std::vector<double>& values) {
  double sum = 0;
  for (size_t i = 0; i < weights.size(); ++i) sum += std::isnan(weights[i]) ? 0 : weights[i] * values[i];
  return sum;
}

// Checks the slope of dy . y along a random direction in each input. False if the case does not end in a forward op.
bool expect_true_gradients(const OpCase& op_case) {
  Graph forward = op_case.graph(DType::f64);
  if (forward.ops.size() > 1 && !(forward.ops.size() == 2 && forward.ops[1].as<Normalize>())) return false;
  // Add makes no op for its gradient, so there is nothing to run.
  if (!forward.ops.back().has_gradient_rule() || forward.ops.back().as<Add>()) return false;
  forward.values[outputs_of(forward.ops.back()).front()].type = DType::f64;  // a Convert would round to f32
  const BothWays both(forward);

  const StepState state = state_with_live(std::max(forward.samples - 1, 1));
  const HostValues inputs = random_inputs(both.builder.graph, state.live),
                   outputs = run_plain(both.builder.graph, inputs, state);
  base::Random random(0, base::RandomUse::weights);
  for (const auto& pair : both.gradients) {
    const ValueId input = pair.first;
    std::vector<double> direction = inputs.at(input);
    for (double& element : direction) element = std::isnan(element) ? element : random.normal();
    const auto result_at = [&](double distance) {
      HostValues moved = inputs;
      moved.erase(both.dy);
      for (size_t i = 0; i < direction.size(); ++i) moved[input][i] += distance * direction[i];
      return run_plain(forward, moved, state).at(both.y);
    };
    // A convolution is linear, so a long step is exact, and it keeps the rounding of large sums out of the slope.
    const double step = conv_shape_of(forward.ops[0]) ? 1e-2 : 1e-6;
    std::vector<double> change = result_at(step);
    std::ranges::transform(change, result_at(-step), change.begin(), std::minus<>());
    const double slope = live_dot(inputs.at(both.dy), change) / (2 * step);
    EXPECT_NEAR(live_dot(direction, outputs.at(pair.second)), slope, 1e-6 * (1 + std::abs(slope)))
        << op_case.name << ", value " << input;
  }
  return true;
}

class PlainGradients : public ::testing::Test {
  void SetUp() override {
    if (!test_device().abilities().fp64) GTEST_SKIP() << "the device has no f64";
  }
};

TEST_F(PlainGradients, MatchCentralDifferencesOnTheTable) {
  int checked = 0;
  for (const OpCase& op_case : op_cases()) checked += expect_true_gradients(op_case) ? 1 : 0;
  EXPECT_GE(checked, 40);
}

TEST_F(PlainGradients, MatchCentralDifferencesOnRandomShapes) {
  for (uint64_t seed = 0; seed < 30; ++seed) {
    const ConvShape shape = random_conv_shape(seed);
    const auto convolve = [&](DType type) { return cases::Chain(type, shape.input).convolve(shape, true).graph(); };
    EXPECT_TRUE(expect_true_gradients({"convolve, seed " + std::to_string(seed), convolve}));
    for (const OpCase& op_case : random_other_cases(seed)) expect_true_gradients(op_case);
  }
}

}  // namespace
}  // namespace convoy::testing
