// AMD's and Intel's tiles with their lanes emulated, and which GPU gets which instruction and tile.

#include "core/runtime/matrix_units.hpp"

#include <gmock/gmock.h>

#include "core/backends/cases/chain.hpp"
#include "core/backends/matrix/units.hpp"
#include "core/plan/selection.hpp"
#include "tests/ops/random_cases.hpp"
#include "tests/ops/variant_sampler.hpp"
#include "tests/support/device.hpp"

namespace convoy::testing {
namespace {

using runtime::MatrixInstruction;

class EmulatedLanes : public ::testing::TestWithParam<MatrixInstruction> {
 protected:
  void SetUp() override {
    if (test_device().abilities().max_work_group < 256 || test_device().abilities().local_bytes < 48 << 10)
      GTEST_SKIP() << "the device is too small for the tile";
  }

  static void expect_match(const ir::Graph& graph, const backends::matrix::Tile& tile) {
    backends::Target target = gpu_target(test_device());
    target.device.compute_units = 1;  // so that a work-group takes several tiles
    target.device.matrix_instructions = {GetParam()};
    target.device.emulates_matrix_units = true;
    const backends::Sites sites(graph, target);
    const backends::OpRange all{false, 0, graph.ops.size()};
    const backends::Site site = sites.at(all);
    const char* pass = site.op<ir::ConvWeightGradient>() != nullptr ? "_weight_gradient" : "_gather";
    const backends::Variant& variant = variant_named(std::string(name_of(GetParam())) + pass);
    ASSERT_EQ(variant.covers(site), all.count);
    expect_matches_reference(test_device(), sites, all, variant.build(site, to_tuning(tile)));
  }

  const ir::ConvShape shape = backends::cases::conv_shape({4, 13, 14, 40}, 72, backends::cases::square(3, 2, 1));
};

TEST_P(EmulatedLanes, ConvolveWithBiasAndMoments) {
  backends::cases::Chain chain(base::DType::bf16, shape.input);
  expect_match(chain.convolve(shape, true).keep().moments().graph(), {2, 1, 64, 1, 0, 1});
}

TEST_P(EmulatedLanes, FindAStridedDataGradientInF16) {
  backends::cases::Chain chain(base::DType::f16, shape.output);
  expect_match(chain.data_gradient(shape).add().activate_gradient(ir::Activation::relu, true).graph(),
               {1, 2, 32, 1, 0, 1});
}

TEST_P(EmulatedLanes, FindAWeightGradient) {
  backends::cases::Chain chain(base::DType::bf16, shape.output);
  expect_match(chain.weight_gradient(shape, true).graph(), {2, 1, 128, 1, 0, 1});
}

TEST_P(EmulatedLanes, MultiplyOnlyTheDiagonalOfNarrowGroups) {
  expect_match(case_named("18 groups, 72 to 72: data gradient").graph(base::DType::bf16), {1, 1, 64, 1, 0, 1});
}

INSTANTIATE_TEST_SUITE_P(Tile, EmulatedLanes,
                         ::testing::Values(MatrixInstruction::mfma, MatrixInstruction::wmma,
                                           MatrixInstruction::wmma_gfx12, MatrixInstruction::xmx8,
                                           MatrixInstruction::xmx16),
                         [](const auto& each) { return name_of(each.param); });

runtime::Abilities nvidia_gpu(int major, int minor) {
  runtime::Abilities device{.kind = runtime::DeviceKind::gpu, .compute_units = 80, .max_work_group = 1024};
  note_nvidia_units(device, major, minor);
  return device;
}

TEST(MatrixUnits, FollowWhatTheDriverReports) {
  using enum MatrixInstruction;
  using ::testing::ElementsAre, ::testing::IsEmpty;
  const auto of_amd = [](const char* name, const char* platform = "AMD Accelerated Parallel Processing") {
    runtime::Abilities device{.name = name, .platform = platform};
    note_amd_units(device);
    return device.matrix_instructions;
  };
  EXPECT_THAT(of_amd("gfx90a:sramecc+:xnack-"), ElementsAre(mfma));
  EXPECT_THAT(of_amd("gfx1102"), ElementsAre(wmma));
  EXPECT_THAT(of_amd("gfx1201"), ElementsAre(wmma_gfx12));
  for (const char* name : {"gfx906", "gfx908", "gfx90c", "gfx1030"}) EXPECT_THAT(of_amd(name), IsEmpty()) << name;
  EXPECT_THAT(of_amd("gfx1100", "rusticl"), IsEmpty());

  const auto of_intel = [](const std::vector<size_t>& sizes) {
    runtime::Abilities device{.kind = runtime::DeviceKind::gpu};
    note_intel_units(device, sizes);
    return device.matrix_instructions;
  };
  EXPECT_THAT(of_intel({8, 16, 32}), ElementsAre(xmx8));
  EXPECT_THAT(of_intel({16, 32, 0}), ElementsAre(xmx16));
  EXPECT_THAT(of_intel({0}), IsEmpty());

  EXPECT_THAT(nvidia_gpu(7, 0).matrix_instructions, IsEmpty());
  EXPECT_THAT(nvidia_gpu(9, 0).matrix_instructions, ElementsAre(mma, wgmma));
  EXPECT_THAT(nvidia_gpu(12, 0).matrix_instructions, ElementsAre(mma));
}

plan::Choice first_choice(const runtime::Abilities& device, base::DType type) {
  const ir::Graph graph = case_named("1x1, 128 to 256: forward").graph(type);
  return plan::select({graph, {device}}, {plan::variants_for({device})}).front();
}

TEST(MatrixUnits, TuringMultipliesOnlyF16) {
  EXPECT_EQ(first_choice(nvidia_gpu(7, 5), base::DType::f16).variant->name, "mma_sm75_gather");
  EXPECT_EQ(first_choice(nvidia_gpu(7, 5), base::DType::bf16).variant->name, "tiled_product");
}

TEST(MatrixUnits, ATileThatDoesNotFitIsNotOffered) {
  runtime::Abilities device{.kind = runtime::DeviceKind::gpu,
                            .max_work_group = 128,
                            .local_bytes = 16 << 10,
                            .matrix_instructions = {MatrixInstruction::xmx16}};
  const backends::matrix::Tile tile = backends::matrix::to_tile(first_choice(device, base::DType::bf16).tuning);
  EXPECT_EQ(tile.rows() + tile.columns, 128);
  device.max_work_group = 64;
  EXPECT_EQ(first_choice(device, base::DType::bf16).variant->name, "tiled_product");
}

}  // namespace
}  // namespace convoy::testing
