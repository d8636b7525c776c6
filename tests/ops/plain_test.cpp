#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>

#include "core/backends/cases/chain.hpp"
#include "core/ir/ops/custom.hpp"
#include "tests/ops/host_inputs.hpp"
#include "tests/ops/host_ops.hpp"
#include "tests/ops/random_cases.hpp"

namespace convoy::testing {
namespace {

using namespace backends;
using base::DType;
using cases::Chain;
using cases::chain_case;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::IsNan;

void expect_live_part_near(const Operand& operand, DType type, int live, const std::vector<double>& actual,
                           const std::vector<double>& expected) {
  const int64_t live_count = live * operand.per_sample / (operand.content == Content::mask ? 8 : 1);
  const auto count = operand.samples > 0 ? static_cast<size_t>(live_count) : expected.size();
  double largest = 0;
  for (size_t i = 0; i < count; ++i) largest = std::max(largest, std::abs(expected[i]));
  const double sum_error = (type == DType::f64 ? 1e-13 : 4e-6) * largest;
  const double rounding = type == DType::bf16 ? 0x1p-8 : type == DType::f16 ? 0x1p-11 : 0;
  const double smallest_normal = type == DType::f16 ? 0x1p-14 : 0;
  for (size_t i = 0; i < count; ++i) {
    ASSERT_NEAR(actual[i], expected[i], sum_error + rounding * std::max(std::abs(expected[i]), smallest_normal))
        << "value " << operand.id << "[" << i << "]";
  }
}

// Each op gets the inputs that the device gave it, so that rounding does not add up.
void expect_host_arithmetic(const OpCase& op_case, DType type, const runtime::Device& device = test_device()) {
  SCOPED_TRACE(op_case.name + " in " + base::name_of(type));
  const Graph graph = op_case.graph(type);
  const StepState state = state_with_live(std::max(graph.samples - 1, 1));
  HostValues on_device = random_inputs(graph, state.live);
  on_device.merge(run_plain(graph, on_device, state, device));
  for (const Op& op : graph.ops) {
    HostValues on_host = on_device;
    if (!run_on_host(op, state, on_host)) continue;
    for (const Operand& operand : operands_of(op)) {
      if (!operand.written) continue;
      expect_live_part_near(operand, graph.values[operand.id].type, state.live, on_device.at(operand.id),
                            on_host.at(operand.id));
    }
  }
}

TEST(PlainKernels, MatchHostArithmeticOnTheTable) {
  for (const DType type : storage_types()) {
    for (const OpCase& op_case : op_cases()) expect_host_arithmetic(op_case, type);
  }
}

TEST(PlainKernels, MatchHostArithmeticOnRandomShapes) {
  for (uint64_t seed = 0; seed < 30; ++seed) {
    const DType type = storage_types()[seed / 3 % storage_types().size()];
    expect_host_arithmetic(random_convolution_cases(seed).front(), type);
    for (const OpCase& op_case : random_other_cases(seed)) expect_host_arithmetic(op_case, type);
  }
}

TEST(PlainKernels, LossesMatchHostArithmeticInAGpusTeams) {
  const runtime::Device gpu = limited_test_device("as_gpu=1");
  for (const Extent& scores : {Extent{128, 1, 1, 10}, {300, 1, 1, 10}, {9, 1, 1, 1000}, {5, 1, 1, 70}, {1, 1, 1, 1}}) {
    expect_host_arithmetic(chain_case("cross-entropy", scores, [](Chain& c) { c.cross_entropy(0.1); }), DType::f32,
                           gpu);
    expect_host_arithmetic(chain_case("the rest", scores, [](Chain& c) { c.softmax().squared_error(); }), DType::f32,
                           gpu);
  }
}

TEST(PlainKernels, SumNothingWhenNoSampleIsLive) {
  for (const OpCase& op_case : op_cases()) {
    const Graph graph = op_case.graph(DType::f32);
    const HostValues outputs = run_plain(graph, random_inputs(graph, 0), {.live = 0});
    for (const Op& op : graph.ops) {
      if (std::ranges::none_of(operands_of(op), [](const Operand& operand) { return operand.samples > 0; })) continue;
      for (const Operand& operand : operands_of(op)) {
        if (!operand.written || operand.samples > 0) continue;
        EXPECT_THAT(outputs.at(operand.id), Each(0.0)) << op_case.name;
      }
    }
  }
}

TEST(PlainKernels, MomentsKeepTheVarianceOfALargeMean) {
  const Graph graph = Chain(DType::f32, {4, 100, 100, 1}).moments().graph();
  const Moments& op = *graph.ops[0].as<Moments>();
  HostValues values = random_inputs(graph, 4);
  for (double& x : values[op.x]) x = static_cast<float>(30000 + x / 3);
  const std::vector<double> moments = run_plain(graph, values, state_with_live(4)).at(op.moments);
  run_on_host(graph.ops[0], state_with_live(4), values);
  EXPECT_NEAR(moments[0], values[op.moments][0], 2e-3);
  EXPECT_NEAR(moments[1], values[op.moments][1], 1e-4);
}

TEST(PlainKernels, MomentsOfManySlicesMatchHostArithmetic) {
  expect_host_arithmetic(chain_case("moments", {3, 111, 113, 3}, [](Chain& c) { c.moments(); }), DType::f32);
}

TEST(PlainKernels, MaxPoolTakesTheFirstMaximumOrNanAndNeverPadding) {
  const Graph graph = Chain(DType::f32, {1, 1, 8, 1}).pool(PoolKind::max, {1, 3, 1, 3, 0, 1}).graph();
  const Pool& op = *graph.ops[0].as<Pool>();
  const double nan = std::nan("");
  const HostValues outputs =
      run_plain(graph, {{op.x, {-HUGE_VAL, -HUGE_VAL, 1, 5, 5, 9, nan, nan}}}, state_with_live(1));
  EXPECT_THAT(outputs.at(op.y), ElementsAre(-HUGE_VAL, 5, IsNan()));
  EXPECT_THAT(outputs.at(op.choice), ElementsAre(1, 1, 1));
}

TEST(PlainKernels, ActivationsPassOnANan) {
  for (int function = 0; function <= static_cast<int>(Activation::hard_swish); ++function) {
    const Graph graph = Chain(DType::f32, {}).activate(static_cast<Activation>(function)).graph();
    const Activate& op = *graph.ops[0].as<Activate>();
    EXPECT_THAT(run_plain(graph, {{op.x, {std::nan("")}}}, state_with_live(1)).at(op.y), ElementsAre(IsNan()));
  }
}

TEST(PlainKernels, CrossEntropyIsStableForExtremeScores) {
  const Graph graph = Chain(DType::f32, {1, 1, 1, 3}).cross_entropy(0).graph();
  const CrossEntropy& op = *graph.ops[0].as<CrossEntropy>();
  const HostValues inputs{{op.scores, {1e4, -1e4, -HUGE_VAL}}, {op.labels, plan::label_values({{.first = 1}})}};
  const HostValues outputs = run_plain(graph, inputs, {.live = 1});
  EXPECT_THAT(outputs.at(op.totals), ElementsAre(2e4, 0, 1, 0, 0));
  EXPECT_THAT(outputs.at(op.dscores), ElementsAre(1, -1, 0));
}

TEST(PlainKernels, ACustomKernelGetsExactlyItsWorkItems) {
  Graph graph;
  const ValueId x = graph.add({DType::f32, 1}), y = graph.add({DType::f32, 70});
  graph.ops.push_back({Custom{"count",
                              R"(
      __kernel void count(__global const float* x, __global float* y, __global const int* state) {
        y[get_global_id(0)] = x[0] + get_global_size(0);
      })",
                              "count",
                              70,
                              {x},
                              {y}}});
  EXPECT_THAT(run_plain(graph, {{x, {0.5}}}, state_with_live(1)).at(y), Each(70.5));
}

}  // namespace
}  // namespace convoy::testing
