// The CPU kernels on shapes that cross their blocks' edges, at each vector width.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "core/backends/cases/chain.hpp"
#include "core/ir/graph.hpp"
#include "core/ir/ops/layer_norm.hpp"
#include "core/plan/selection.hpp"
#include "tests/ops/host_inputs.hpp"
#include "tests/support/device.hpp"

namespace convoy::testing {
namespace {

using backends::cases::Chain;
using backends::cases::conv_shape;
using backends::cases::square;
using config::ConvAlgorithm;
using ir::Activation;
using ir::ConvShape;
using ir::Extent;
using ir::Graph;
using ir::PoolKind;

Chain chain_on(const Extent& input) { return {base::DType::f32, input}; }

void expect_close(const Graph& graph, const ir::Operand& result, int live, const std::vector<double>& actual,
                  const std::vector<double>& expected) {
  const size_t count = result.samples > 0 ? live * result.per_sample : expected.size();
  double scale = 0;
  for (size_t i = 0; i < count; ++i) scale = std::max(scale, std::abs(expected[i]));
  size_t wrong = 0;
  for (size_t i = 0; i < count; ++i) wrong += !(std::abs(actual[i] - expected[i]) <= 2e-5 * scale);
  // Rounding may decide a near tie in a max pool the other way.
  const size_t allowed = graph.values[result.id].type == base::DType::u8 ? count / 5000 : 0;
  EXPECT_LE(wrong, allowed) << "value " << result.id << " with " << live << " live samples";
}

class CpuKernels : public ::testing::TestWithParam<int> {
 protected:
  void SetUp() override {
    if (device_.abilities().kind != runtime::DeviceKind::cpu) GTEST_SKIP() << "needs a CPU device";
  }

  // With a full, a short and an empty micro-batch.
  void expect_like_plain(const Chain& chain, ConvAlgorithm algorithm = ConvAlgorithm::implicit_gemm) const {
    const Graph graph = chain.graph();
    SCOPED_TRACE(describe(graph));
    const backends::Sites sites(graph, {.device = device_.abilities(), .conv_algorithm = algorithm});
    for (const plan::Choice& choice : plan::select(sites, {.variants = plan::variants_for(sites.target())}))
      ASSERT_THAT(std::string(choice.variant->name),
                  ::testing::StartsWith(algorithm == ConvAlgorithm::winograd ? "cpu_winograd" : "cpu_"));

    for (const int live : {graph.samples, graph.samples - 1, 0}) {
      const plan::HostValues inputs = random_inputs(graph, live);
      const plan::HostValues expected = run_plain(graph, inputs, state_with_live(live));
      const plan::HostValues actual = run(graph, inputs, live, algorithm);
      for (const ir::Op& op : graph.ops) {
        for (const ir::Operand& result : ir::operands_of(op)) {
          if (result.written && actual.contains(result.id))
            expect_close(graph, result, live, actual.at(result.id), expected.at(result.id));
        }
      }
    }
  }

  void expect_passes_like_plain(const ConvShape& shape, ConvAlgorithm algorithm = ConvAlgorithm::implicit_gemm) const {
    expect_like_plain(chain_on(shape.input).convolve(shape, true).add().activate(Activation::relu), algorithm);
    expect_like_plain(chain_on(shape.output).data_gradient(shape).add().activate_gradient(Activation::relu), algorithm);
    expect_like_plain(chain_on(shape.output).weight_gradient(shape, true), algorithm);
  }

  plan::HostValues run(const Graph& graph, const plan::HostValues& inputs, int live, ConvAlgorithm algorithm) const {
    return plan::run_graph(device_, graph, inputs, state_with_live(live),
                           {.conv_algorithm = algorithm, .separate_buffers = true, .check_variants = false});
  }

 private:
  // Kept for the whole program, so that the tests share built kernels.
  static const runtime::Device& device_of_width(int width) {
    static std::map<int, runtime::Device> devices;
    if (!devices.contains(width)) devices[width] = limited_test_device("vector_width=" + std::to_string(width));
    return devices[width];
  }

  const runtime::Device& device_ = device_of_width(GetParam());
};

TEST_P(CpuKernels, ConvolveMoreChannelsThanABlockHolds) {
  expect_passes_like_plain(conv_shape({2, 3, 4, 133}, 141, square(3, 1, 1)));
  expect_passes_like_plain(conv_shape({7, 1, 1, 601}, 64, square(1)));
}

TEST_P(CpuKernels, ConvolveMorePixelsThanASplitHolds) {
  const ConvShape stem = conv_shape({3, 21, 19, 3}, 20, square(3, 1, 1));
  expect_passes_like_plain(stem);
  expect_like_plain(chain_on(stem.input).convolve(stem, true).keep().moments());
  expect_like_plain(
      chain_on(stem.input).convolve(stem, true).pool(PoolKind::max, square(2, 2)).activate(Activation::relu));
}

TEST_P(CpuKernels, ConvolveWithAnyStrideDilationAndGroups) {
  expect_passes_like_plain(conv_shape({2, 14, 15, 17}, 5, {4, 3, 4, 3, 3, 0, 2, 3}));
  expect_passes_like_plain(conv_shape({2, 11, 2, 2}, 3, {2, 2, 5, 3, 0, 3}));
  expect_passes_like_plain(conv_shape({2, 5, 4, 21}, 210, square(2, 1, 1), 3));
  expect_passes_like_plain(conv_shape({2, 18, 17, 139}, 139, square(3, 1, 2, 2), 139));
  expect_passes_like_plain(conv_shape({2, 9, 8, 19}, 19, square(5, 2, 2), 19));
}

TEST_P(CpuKernels, ConvolveDepthwiseInRunsOfPixels) {
  expect_passes_like_plain(conv_shape({2, 9, 23, 35}, 35, square(3, 1, 1), 35));
  expect_passes_like_plain(conv_shape({2, 4, 5, 531}, 531, square(7, 1, 3), 531));
  expect_passes_like_plain(conv_shape({3, 8, 31, 16}, 16, square(3, 2), 16));
  expect_passes_like_plain(conv_shape({2, 9, 16, 5}, 5, {3, 1, 3, 2, 2, 0, 2, 1}, 5));
  const ConvShape shape = conv_shape({3, 21, 15, 20}, 20, square(3, 1, 1), 20);
  expect_like_plain(chain_on(shape.input).convolve(shape, true).keep().moments());
}

TEST_P(CpuKernels, ConvolveFewPixels) {
  expect_passes_like_plain(conv_shape({2, 3, 3, 150}, 70, square(3, 2, 1)));
  const ConvShape shape = conv_shape({1, 4, 4, 70}, 40, square(3, 1, 1));
  expect_like_plain(chain_on(shape.input).convolve(shape, true).pool(PoolKind::max, square(2, 2)));
}

TEST_P(CpuKernels, ConvolvePointwiseIntoWholeHalfAndShortPanels) {
  for (const int filters : {16, 24, 96, 112, 144}) {
    const ConvShape shape = conv_shape({2, 5, 7, 19}, filters, square(1));
    expect_like_plain(chain_on(shape.input).convolve(shape, true).add().activate(Activation::relu6));
  }
}

TEST_P(CpuKernels, NormalizeLayersAndGroups) {
  for (const Extent& extent : {Extent{3, 19, 17, 6}, Extent{2, 5, 9, 531}}) {
    expect_like_plain(chain_on(extent).apply(ir::LayerNormalize{extent, 1e-5, 0, 0, 0}));
    expect_like_plain(chain_on(extent).apply(ir::LayerNormalizeGradient{extent, 1e-5, 0, 0, 0, 0, 0, 0}));
    expect_like_plain(chain_on(extent).group_normalize(3));
    expect_like_plain(chain_on(extent).group_normalize_gradient(3));
  }
}

TEST_P(CpuKernels, SoftmaxAndConcatTakeManyBlocksOfRows) {
  const Extent extent{3, 19, 17, 37};
  expect_like_plain(chain_on(extent).softmax().keep().softmax_gradient());
  expect_like_plain(chain_on(extent).join_channels(18).keep().slice_channels(3, 33));
}

TEST_P(CpuKernels, SmoothActivationsHoldAtTheirExtremes) {
  const std::vector<double> xs{-1e30, -200, -88, -20, -5, -0.3, 0, 1e-3, 2, 6, 87, 200, 1e30};
  for (const Activation function : {Activation::sigmoid, Activation::silu, Activation::gelu}) {
    const Graph graph = chain_on({1, 1, 1, static_cast<int>(xs.size())}).activate(function).graph();
    const auto& op = *graph.ops[0].as<ir::Activate>();
    const std::vector<double> expected = run_plain(graph, {{op.x, xs}}, state_with_live(1)).at(op.y);
    const std::vector<double> actual = run(graph, {{op.x, xs}}, 1, ConvAlgorithm::automatic).at(op.y);
    for (size_t i = 0; i < xs.size(); ++i)
      EXPECT_NEAR(actual[i], expected[i], 1e-6 * std::max(1.0, expected[i])) << xs[i];
  }
}

TEST_P(CpuKernels, WinogradTakesAnyPaddingAndPartTiles) {
  for (const int padding : {0, 1, 3})
    expect_passes_like_plain(conv_shape({2, 5, 6, 16}, 48, square(3, 1, padding)), ConvAlgorithm::winograd);
}

TEST_P(CpuKernels, WinogradTakesChannelsThatEndInAShortVector) {
  expect_passes_like_plain(conv_shape({2, 5, 6, 17}, 67, square(3, 1, 1)), ConvAlgorithm::winograd);
  expect_passes_like_plain(conv_shape({2, 6, 5, 131}, 22, square(3)), ConvAlgorithm::winograd);
}

TEST_P(CpuKernels, WinogradTakesManyTiles) {
  const ConvShape shape = conv_shape({3, 33, 35, 16}, 16, square(3, 1, 1));
  expect_passes_like_plain(shape, ConvAlgorithm::winograd);
  expect_like_plain(chain_on(shape.input).convolve(shape, true).pool(PoolKind::max, square(2, 2)),
                    ConvAlgorithm::winograd);
}

TEST_P(CpuKernels, WinogradTakesFiltersTooManyToStore) {
  expect_passes_like_plain(conv_shape({2, 3, 5, 144}, 144, square(3, 1, 1)), ConvAlgorithm::winograd);
}

TEST_P(CpuKernels, NormalizeMoreThanAStripHolds) {
  for (const Extent& extent : {Extent{2, 5, 7, 531}, Extent{3, 21, 19, 3}}) {
    expect_like_plain(chain_on(extent).moments().normalize(true).add().activate(Activation::leaky_relu));
    expect_like_plain(
        chain_on(extent).add().activate_gradient(Activation::relu6).keep().normalize_sums().normalize_gradient());
    expect_like_plain(chain_on(extent).add().activate(Activation::relu6));
  }
}

TEST_P(CpuKernels, PoolWithOverlapsGapsAndPadding) {
  const Extent extent{2, 9, 10, 21};
  for (const PoolKind kind : {PoolKind::max, PoolKind::average}) {
    for (const ir::Window& window : {square(3, 2, 1), square(2, 3)}) {
      const ir::PoolShape shape = backends::cases::pool_shape(kind, extent, window);
      expect_like_plain(chain_on(extent).pool(kind, window).activate(Activation::relu));
      expect_like_plain(chain_on(shape.output).pool_gradient(shape));
    }
  }
}

TEST_P(CpuKernels, AFusedPoolTakesTheFirstMaximumOrNaN) {
  const ConvShape identity = conv_shape({1, 2, 4, 1}, 1, square(1));
  const Graph graph = chain_on(identity.input).convolve(identity, false).pool(PoolKind::max, square(2, 2)).graph();
  const auto& convolve = *graph.ops[0].as<ir::Convolve>();
  const auto& pool = *graph.ops[1].as<ir::Pool>();
  const plan::HostValues results = run(graph, {{convolve.x, {1, 7, 9, NAN, 7, 2, NAN, 10}}, {convolve.weight, {1}}}, 1,
                                       ConvAlgorithm::implicit_gemm);
  EXPECT_THAT(results.at(pool.y), ::testing::ElementsAre(7, ::testing::IsNan()));
  EXPECT_THAT(results.at(pool.choice), ::testing::ElementsAre(1, 1));
}

INSTANTIATE_TEST_SUITE_P(Width, CpuKernels, ::testing::Values(4, 8, 16), ::testing::PrintToStringParamName());

// The three passes of some layers of ResNet-18, as planned for a CPU.
std::vector<ir::Recipe> cpu_recipes(int cores, bool deterministic, uint64_t max_allocation) {
  const backends::Target target{.device = {.compute_units = cores, .vector_width = 8, .max_allocation = max_allocation},
                                .deterministic = deterministic};
  std::vector<ir::Recipe> recipes;
  for (const ConvShape& shape :
       {conv_shape({32, 224, 224, 3}, 64, square(7, 2, 3)), conv_shape({32, 56, 56, 64}, 64, square(3, 1, 1)),
        conv_shape({32, 14, 14, 256}, 512, square(3, 2, 1)), conv_shape({32, 7, 7, 512}, 512, square(3, 1, 1)),
        conv_shape({32, 1, 1, 512}, 1000, square(1))}) {
    Chain chain = chain_on(shape.input);
    const Graph graph =
        chain.convolve(shape, true).keep().moments().weight_gradient(shape, true).data_gradient(shape).graph();
    const backends::Sites sites(graph, target);
    for (const plan::Choice& choice : plan::select(sites, {.variants = plan::variants_for(target)})) {
      EXPECT_THAT(std::string(choice.variant->name), ::testing::StartsWith("cpu_"));
      recipes.push_back(choice.recipe);
    }
  }
  return recipes;
}

std::vector<ir::KernelLaunch> cpu_launches(int cores, bool deterministic) {
  std::vector<ir::KernelLaunch> launches;
  for (const ir::Recipe& recipe : cpu_recipes(cores, deterministic, uint64_t{8} << 30))
    for (const auto& launch : recipe.launches) launches.push_back(std::get<ir::KernelLaunch>(launch));
  return launches;
}

TEST(CpuPlans, ScratchShrinksToTheLargestAllocation) {
  constexpr size_t largest = 10 << 20;
  for (const ir::Recipe& recipe : cpu_recipes(96, false, largest))
    EXPECT_THAT(recipe.scratch_bytes, ::testing::Each(::testing::Le(largest)));
}

TEST(CpuPlans, ProductsHaveWorkForSixteenCores) {
  int products = 0;
  for (const ir::KernelLaunch& launch : cpu_launches(16, false)) {
    if (!launch.kernel.ends_with("convolve") && launch.kernel != "weight_gradient" &&
        launch.kernel != "winograd_gradient")
      continue;
    ++products;
    EXPECT_GE(launch.grid.groups[0] * launch.grid.groups[1] * launch.grid.groups[2], 32U) << launch.kernel;
  }
  EXPECT_EQ(products, 15);
}

// Every block and split is sized by a number among the arguments.
std::vector<int32_t> cpu_block_sizes(int cores, bool deterministic) {
  std::vector<int32_t> sizes;
  for (const ir::KernelLaunch& launch : cpu_launches(cores, deterministic)) {
    for (const ir::Argument& argument : launch.arguments)
      if (const auto* size = std::get_if<int32_t>(&argument)) sizes.push_back(*size);
  }
  return sizes;
}

TEST(CpuPlans, DeterministicSumsIgnoreTheCountOfCores) {
  EXPECT_EQ(cpu_block_sizes(1, true), cpu_block_sizes(96, true));
  EXPECT_NE(cpu_block_sizes(1, false), cpu_block_sizes(96, false));
}

}  // namespace
}  // namespace convoy::testing
