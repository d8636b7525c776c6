// The plain gradient ops against central differences of the plain forward ops, in f64.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "core/backends/cases/chain.hpp"
#include "core/base/random.hpp"
#include "tests/ops/host_inputs.hpp"
#include "tests/ops/random_cases.hpp"
#include "tests/support/device.hpp"

namespace convoy::testing {
namespace {

using namespace backends;
using base::DType;
using plan::HostValues;

// A forward op's graph, extended by its backward pass.
struct BothWays {
  Graph graph;
  ValueId y = no_value, dy = no_value;
  std::map<ValueId, ValueId> gradients;  // by the input that they belong to

  ValueId like(ValueId id) { return graph.add({DType::f64, graph.values[id].count}); }
  ValueId gradient_of(ValueId input) { return input == no_value ? no_value : gradients[input] = like(input); }
  void start_from(ValueId output) { dy = like(y = output); }

  void add_backward(const Convolve& op) {
    start_from(op.y);
    graph.ops.push_back({ConvWeightGradient{op.shape, op.x, dy, gradient_of(op.weight), gradient_of(op.bias)}});
    graph.ops.push_back({ConvDataGradient{op.shape, dy, op.weight, gradient_of(op.x)}});
  }
  void add_backward(const Activate& op) {
    start_from(op.y);
    const ValueId saved = op.mask != no_value ? no_value : gradient_needs_input(op.function) ? op.x : op.y;
    graph.ops.push_back({ActivateGradient{op.function, op.extent, dy, saved, gradient_of(op.x), op.mask}});
  }
  void add_backward(const Pool& op) {
    start_from(op.y);
    graph.ops.push_back({PoolGradient{op.shape, dy, op.choice, gradient_of(op.x)}});
  }
  void add_backward(const Normalize& op) {
    start_from(op.y);
    const bool frozen = graph.ops[0].as<Moments>() == nullptr;
    const ValueId sums = graph.add({DType::f64, int64_t{2} * op.extent.channels});
    graph.ops.push_back(
        {NormalizeSums{op.extent, op.eps, dy, op.x, op.moments, sums, gradient_of(op.scale), gradient_of(op.shift)}});
    graph.ops.push_back({NormalizeGradient{op.extent, op.eps, dy, op.x, op.moments, op.scale, frozen ? no_value : sums,
                                           gradient_of(op.x)}});
  }
  void add_backward(const GroupNormalize& op) {
    start_from(op.y);
    graph.ops.push_back({GroupNormalizeGradient{op.extent, op.groups, op.eps, dy, op.x, op.moments, op.scale,
                                                gradient_of(op.x), gradient_of(op.scale), gradient_of(op.shift)}});
  }
  void add_backward(const Softmax& op) {
    start_from(op.y);
    graph.ops.push_back({SoftmaxGradient{op.extent, dy, op.y, gradient_of(op.x)}});
  }
};

// Padding is NaN in `weights`.
double live_dot(const std::vector<double>& weights, const std::vector<double>& values) {
  double sum = 0;
  for (size_t i = 0; i < weights.size(); ++i) sum += std::isnan(weights[i]) ? 0 : weights[i] * values[i];
  return sum;
}

// Checks the slope of dy . y along a random direction in each input. False if the case does not end in a forward op.
bool expect_true_gradients(const OpCase& op_case) {
  const Graph forward = op_case.graph(DType::f64);
  if (forward.ops.size() > 1 && !(forward.ops.size() == 2 && forward.ops[1].as<Normalize>())) return false;
  BothWays both{forward};
  std::visit(
      [&](const auto& op) {
        if constexpr (requires { both.add_backward(op); }) both.add_backward(op);
      },
      forward.ops.back().what);
  if (both.y == no_value) return false;

  const StepState state = state_with_live(std::max(forward.samples - 1, 1));
  const HostValues inputs = random_inputs(both.graph, state.live), outputs = run_plain(both.graph, inputs, state);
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
    const double step = forward.ops[0].as<Convolve>() ? 1e-2 : 1e-6;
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
