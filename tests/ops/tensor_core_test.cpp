// The tensor-core tile with its instructions emulated, which leaves all of its indexing as it is on the hardware.

#include <gmock/gmock.h>

#include "core/backends/cases/chain.hpp"
#include "core/backends/matrix/passes.hpp"
#include "core/backends/matrix/stem.hpp"
#include "core/ir/ops/attention.hpp"
#include "core/plan/selection.hpp"
#include "tests/ops/random_cases.hpp"
#include "tests/ops/variant_sampler.hpp"
#include "tests/support/device.hpp"

namespace convoy::testing {
namespace {

using backends::matrix::Tile;

void expect_tile_matches_reference(const ir::Graph& graph, const Tile& tile) {
  if (test_device().abilities().max_work_group < tile.items() || test_device().abilities().local_bytes < 128 << 10) {
    GTEST_SKIP() << "the device is too small for the tile";
  }
  backends::Target target = gpu_target(test_device());
  target.device.compute_units = 2;  // so that a work-group takes several tiles
  target.device.matrix_instructions = {runtime::MatrixInstruction::emulated};
  const backends::Sites sites(graph, target);
  const backends::OpRange all{false, 0, graph.ops.size()};
  const backends::Site site = sites.at(all);
  const std::string loader = tile.narrow ? "emulated_narrow" : tile.slabs ? "emulated_slab" : "emulated";
  const backends::Variant& variant =
      variant_named(loader + (site.ops.back().as<ir::ConvWeightGradient>() != nullptr ? "_weight_gradient"
                              : tile.slabs                                            ? ""
                                                                                      : "_gather"));
  ASSERT_EQ(variant.covers(site), all.count);
  expect_matches_reference(test_device(), sites, all, variant.build(site, to_tuning(tile)));
}

backends::Target hopper() {
  return {{.kind = runtime::DeviceKind::gpu,
           .compute_units = 132,
           .max_work_group = 1024,
           .matrix_instructions = {runtime::MatrixInstruction::mma, runtime::MatrixInstruction::wgmma}}};
}

ir::Graph bf16_case(const std::string& name) { return case_named(name).graph(base::DType::bf16); }

TEST(TensorCoreTile, GathersOddChannelsAValueAtATime) {
  expect_tile_matches_reference(bf16_case("lopsided 2x3, 3 to 4: forward"), {1, 1, 32, 3, 0, 1});
}

TEST(TensorCoreTile, GathersEvenChannelsInPairsAndFours) {
  expect_tile_matches_reference(bf16_case("3x3, 20 to 50: data gradient"), {1, 1, 32, 3, 0, 1});
  expect_tile_matches_reference(bf16_case("3x3, 20 to 50: weight gradient"), {1, 1, 64, 2, 0, 1});
}

TEST(TensorCoreTile, PoolsAnImageOfOddSize) {
  expect_tile_matches_reference(bf16_case("convolve + max pool + relu"), {1, 1, 64, 3, 0, 1});
  expect_tile_matches_reference(bf16_case("convolve + max pool + moments"), {1, 1, 64, 3, 0, 1});
}

TEST(TensorCoreTile, CarriesStatisticsAcrossThePhasesOfAStride) {
  const ir::ConvShape shape = backends::cases::conv_shape({4, 13, 14, 40}, 24, backends::cases::square(3, 2, 1));
  backends::cases::Chain chain(base::DType::bf16, shape.output);
  chain.data_gradient(shape).add().activate_gradient(ir::Activation::relu, true).keep().normalize_sums();
  expect_tile_matches_reference(chain.graph(), {1, 1, 32, 4, 1, 1});
}

TEST(TensorCoreTile, FinishesStatisticsThatManyWorkGroupsShare) {
  for (const int channels : {72, 64}) {
    const ir::ConvShape shape =
        backends::cases::conv_shape({4, 30, 28, channels}, channels, backends::cases::square(1));
    backends::cases::Chain forward(base::DType::bf16, shape.input), backward(base::DType::bf16, shape.output);
    expect_tile_matches_reference(forward.convolve(shape, false).keep().moments().graph(), {1, 1, 64, 3, 0, 60});
    expect_tile_matches_reference(backward.data_gradient(shape).keep().normalize_sums().graph(), {1, 1, 64, 3, 0, 60});
  }
}

TEST(TensorCoreTile, JoinsItsMomentsToEarlierOnes) {
  expect_tile_matches_reference(bf16_case("convolve + moments + join moments"), {1, 1, 64, 3, 0, 1});
}

TEST(TensorCoreTile, SplitsAPackedStemsWeightGradient) {
  const ir::ConvShape shape = backends::cases::conv_shape({4, 121, 120, 3}, 8, backends::cases::square(7, 2, 3));
  ASSERT_TRUE(backends::matrix::packs_stem(shape));
  expect_tile_matches_reference(
      backends::cases::Chain(base::DType::bf16, shape.output).weight_gradient(shape, true).graph(),
      {1, 1, 144, 2, 0, 3});
}

TEST(TensorCoreTile, FillsOneSlabWhileItMultipliesTheOther) {
  const ir::ConvShape shape = backends::cases::conv_shape({4, 9, 11, 72}, 40, backends::cases::square(3, 1, 1));
  backends::cases::Chain chain(base::DType::bf16, shape.input);
  chain.convolve(shape, true).keep().moments();
  expect_tile_matches_reference(chain.graph(), {1, 2, 32, 5, 1, 1, false, true});
}

// The window is dilated, and its padding is uneven.
constexpr ir::Window lopsided_window{3, 3, 1, 1, 3, 0, 2, 1};

TEST(TensorCoreTile, ShiftsASlabBackwardsForADataGradient) {
  const ir::ConvShape shape{{4, 7, 10, 104}, {4, 7, 10, 44}, lopsided_window};
  backends::cases::Chain chain(base::DType::bf16, shape.output);
  chain.data_gradient(shape).add().activate_gradient(ir::Activation::relu, true).keep().normalize_sums();
  expect_tile_matches_reference(chain.graph(), {1, 1, 96, 4, 1, 1, false, true});
}

TEST(TensorCoreTile, CutsImagesIntoPatchesThatReachPastTheirEdges) {
  const ir::ConvShape shape{{2, 11, 19, 72}, {2, 11, 19, 40}, lopsided_window};
  backends::cases::Chain forward(base::DType::bf16, shape.input), backward(base::DType::bf16, shape.output);
  forward.convolve(shape, true).keep().moments();
  expect_tile_matches_reference(forward.graph(), {1, 2, 32, 18, 1, 1, false, true, true, true});
  backward.data_gradient(shape).add().activate_gradient(ir::Activation::relu, true).keep().normalize_sums();
  expect_tile_matches_reference(backward.graph(), {1, 1, 96, 4, 1, 1, false, true, false, true});
}

Tile narrow_tile(int warpgroups, int blocks, int columns, int stages) {
  return {warpgroups, blocks, columns, stages, 1, 1, false, true, false, true, true};
}

TEST(TensorCoreTile, TakesANarrowInputsDepthAcrossTaps) {
  expect_tile_matches_reference(bf16_case("3x3 narrow, 24 to 40: forward"), narrow_tile(1, 2, 32, 4));
  expect_tile_matches_reference(bf16_case("3x3 narrow, 24 to 40: weight gradient"), narrow_tile(2, 2, 32, 4));
  expect_tile_matches_reference(bf16_case("3x3 narrow stride 2, 16 to 24: forward"), narrow_tile(1, 1, 32, 3));
  expect_tile_matches_reference(bf16_case("narrow convolve + max pool + moments"), narrow_tile(1, 2, 64, 2));
}

TEST(TensorCoreTile, TakesAPackedStemInPatches) {
  const ir::ConvShape shape = backends::cases::conv_shape({4, 121, 120, 3}, 8, backends::cases::square(7, 2, 3));
  backends::cases::Chain forward(base::DType::bf16, shape.input), backward(base::DType::bf16, shape.output);
  expect_tile_matches_reference(forward.convolve(shape, false).keep().moments().graph(), narrow_tile(1, 2, 32, 4));
  expect_tile_matches_reference(backward.weight_gradient(shape, true).graph(), narrow_tile(1, 4, 32, 4));
}

TEST(TensorCoreTile, GoesRoundTheRingOfAWeightGradient) {
  const ir::ConvShape shape{{5, 11, 23, 72}, {5, 11, 23, 24}, lopsided_window};
  const ir::Graph graph = backends::cases::Chain(base::DType::bf16, shape.output).weight_gradient(shape, true).graph();
  expect_tile_matches_reference(graph, {3, 3, 64, 3, 1, 2, false, true});
  expect_tile_matches_reference(graph, {3, 1, 64, 3, 1, 6, false, true});
}

// The last tile has only 8 of its 64 channels.
TEST(TensorCoreTile, MultipliesOnlyTheDiagonalOfNarrowGroups) {
  const Tile holding{
      .warpgroups = 1, .columns = 64, .stages = 9, .lag = 1, .resident = 1, .slabs = true, .held_weights = true};
  expect_tile_matches_reference(bf16_case("18 groups, 72 to 72: data gradient"), holding);
  expect_tile_matches_reference(bf16_case("18 groups, 72 to 72: weight gradient"), {3, 3, 64, 3, 1, 1, false, true});
}

TEST(TensorCoreTile, SumsOverTheBandOfGroupsThatStraddleTiles) {
  const ir::ConvShape shape = backends::cases::conv_shape({2, 5, 6, 120}, 216, backends::cases::square(3, 2, 1), 6);
  using backends::cases::Chain;
  expect_tile_matches_reference(Chain(base::DType::bf16, shape.input).convolve(shape, true).graph(),
                                {1, 1, 64, 3, 0, 1});
  expect_tile_matches_reference(Chain(base::DType::bf16, shape.output).weight_gradient(shape, true).graph(),
                                {1, 1, 64, 2, 0, 1});
}

TEST(TensorCoreTile, KeepsAndReadsTheInputOfAnActivation) {
  expect_tile_matches_reference(bf16_case("convolve + add + silu"), {1, 1, 64, 3, 0, 1});
  expect_tile_matches_reference(bf16_case("data gradient + gelu gradient"), {1, 1, 32, 3, 0, 1});
  expect_tile_matches_reference(bf16_case("kept data gradient + masked gradient + sums"), {1, 1, 32, 3, 0, 1});
}

TEST(TensorCoreTile, TakesWindowsTooLargeForAMask) {
  for (const char* name : {"patch embedding, 3 to 40: forward", "patch embedding, 3 to 40: weight gradient",
                           "19x19, 8 to 8: data gradient"}) {
    SCOPED_TRACE(name);
    expect_tile_matches_reference(bf16_case(name), {1, 1, 32, 3, 0, 1});
  }
}

TEST(TensorCoreTile, AddsTheBiasOfATransposedConvolution) {
  expect_tile_matches_reference(bf16_case("data gradient + bias"), {1, 1, 64, 3, 0, 1});
}

TEST(TensorCoreTile, ReadsAndWritesThePartsOfAConcatInPlace) {
  const Tile gathering{1, 1, 64, 3, 0, 1}, with_slabs{1, 1, 32, 4, 1, 1, false, true};
  expect_tile_matches_reference(bf16_case("join + convolve + moments, 3x3"), with_slabs);
  expect_tile_matches_reference(bf16_case("join + convolve + moments, 3x3 stride 2"), gathering);
  expect_tile_matches_reference(bf16_case("join + weight gradient, 3x3"), {3, 3, 64, 3, 1, 2, false, true});
  expect_tile_matches_reference(bf16_case("join + weight gradient, 3x3 stride 2"), gathering);
  expect_tile_matches_reference(bf16_case("join + weight gradient, 1x1"), gathering);
  expect_tile_matches_reference(bf16_case("data gradient + slices, 3x3"), with_slabs);
  expect_tile_matches_reference(bf16_case("data gradient + slices, 3x3 stride 2"), gathering);
}

TEST(TensorCoreTile, SpreadsAnAddend) {
  expect_tile_matches_reference(bf16_case("data gradient + spread add + masked gradient + sums"), {1, 1, 32, 3, 0, 1});
  expect_tile_matches_reference(bf16_case("data gradient + unevenly spread add"), {1, 1, 64, 3, 0, 1});
}

TEST(TensorCoreTile, GivesEitherEpilogueToEitherPass) {
  expect_tile_matches_reference(bf16_case("convolve + masked gradient + sums"), {1, 1, 32, 3, 0, 1});
  expect_tile_matches_reference(bf16_case("data gradient + relu + moments"), {1, 1, 64, 3, 0, 1});
}

TEST(TensorCoreTile, CarriesAGradientThroughANormAsItLoads) {
  expect_tile_matches_reference(bf16_case("normalize gradient + narrow weight gradient, 64"), narrow_tile(1, 2, 64, 4));
  expect_tile_matches_reference(bf16_case("normalize gradient + narrow weight gradient, 24"), narrow_tile(1, 2, 32, 4));
}

// A depth that ends in half a block; then two whole tiles and a ragged one, in several work-groups; then depths that
// move 4 and 2 values at once.
TEST(TensorCoreAttention, MatchesTheReference) {
  if (test_device().abilities().max_work_group < 256 || test_device().abilities().local_bytes < 48 << 10)
    GTEST_SKIP() << "the device is too small";
  backends::Target target = gpu_target(test_device());
  target.device.matrix_instructions = {runtime::MatrixInstruction::emulated};
  const backends::Variant& variant = variant_named("emulated_attention");
  for (const char* name : {"join + attend", "attend, 149 tokens of depth 64: gradient", "attend, 70 tokens of depth 36",
                           "attend, 19 tokens of depth 10: gradient", "attend with log sums, 37 tokens",
                           "attend with log sums, 37 tokens: gradient"}) {
    SCOPED_TRACE(name);
    const ir::Graph graph = bf16_case(name);
    const backends::Sites sites(graph, target);
    const backends::OpRange all{false, 0, graph.ops.size()};
    const backends::Site site = sites.at(all);
    ASSERT_EQ(variant.covers(site), all.count);
    expect_matches_reference(test_device(), sites, all, variant.build(site, variant.tunings(site).front()));
  }
}

TEST(TensorCoreAttention, TakesWarpgroupsUpToADepthOf64) {
  const auto variant_for = [](const std::string& name) {
    const ir::Graph graph = bf16_case(name);
    const backends::Sites sites(graph, hopper());
    return plan::select(sites, {plan::variants_for(hopper())}).front().variant->name;
  };
  EXPECT_EQ(variant_for("attend, 149 tokens of depth 64"), "wgmma_attention");
  EXPECT_EQ(variant_for("attend, 70 tokens of depth 36: gradient"), "wgmma_attention");
  EXPECT_EQ(variant_for("attend, 50 tokens of depth 128"), "mma_attention");
}

TEST(TensorCoreAttention, LaunchesJustTheWorkGroupsThatItsTokensNeed) {
  for (int tokens = 1; tokens < 700; tokens += 7) {
    const ir::Extent extent{3, 1, tokens, 64};
    const ir::Graph graph =
        backends::cases::Chain(base::DType::bf16, extent).apply(ir::AttendGradient{extent, 2, 1}).graph();
    const backends::Sites sites(graph, hopper());
    const backends::Site site = sites.at({false, 0, 1});
    for (const backends::Variant* variant : {&variant_named("wgmma_attention"), &variant_named("mma_attention")}) {
      for (const backends::Tuning& tuning : variant->tunings(site)) {
        for (const auto& each : variant->build(site, tuning).launches) {
          const runtime::Grid& grid = std::get<ir::KernelLaunch>(each).grid;
          EXPECT_EQ(grid.groups[0], 3 * 2 * base::ceil_div(tokens, grid.group_size[0] / 2)) << tokens;
        }
      }
    }
  }
}

// Each way of lying, with rows that move 1, 2 and 8 values at once.
TEST(TensorCoreMatMul, MatchesTheReference) {
  if (test_device().abilities().max_work_group < 128 || test_device().abilities().local_bytes < 32 << 10)
    GTEST_SKIP() << "the device is too small";
  backends::Target target = gpu_target(test_device());
  target.device.matrix_instructions = {runtime::MatrixInstruction::emulated};
  const backends::Variant& variant = variant_named("emulated_matmul");
  for (const char* name : {"matmul 2x3x49x32 depth 49 nn", "matmul 2x2x70x75 depth 21 tn",
                           "matmul 2x3x49x32 depth 136 nt", "matmul 2x2x70x75 depth 21 tt", "deep matmul"}) {
    SCOPED_TRACE(name);
    const ir::Graph graph = bf16_case(name);
    const backends::Sites sites(graph, target);
    const backends::Site site = sites.at({false, 0, 1});
    ASSERT_EQ(variant.covers(site), 1);
    expect_matches_reference(test_device(), sites, {false, 0, 1}, variant.build(site, {}));
  }
}

TEST(TensorCoreTile, SlabsServeWhereTheImageOnlyShiftsAndFits) {
  const auto variants_for = [](const ir::ConvShape& shape) {
    backends::cases::Chain chain(base::DType::bf16, shape.input);
    const ir::Graph graph = chain.convolve(shape, false).weight_gradient(shape, false).graph();
    const backends::Sites sites(graph, hopper());
    const plan::Selection chosen = plan::select(sites, {plan::variants_for(hopper())});
    return std::pair(chosen.front().variant->name, chosen.back().variant->name);
  };
  using backends::cases::conv_shape, backends::cases::square, ::testing::Pair;
  const auto gathered = Pair("wgmma_gather", "wgmma_weight_gradient");
  EXPECT_THAT(variants_for(conv_shape({256, 56, 56, 64}, 64, square(3, 1, 1))),
              Pair("wgmma_slab", "wgmma_slab_weight_gradient"));
  EXPECT_THAT(variants_for(conv_shape({256, 56, 56, 64}, 64, square(5, 1, 2))),
              Pair("wgmma_slab", "wgmma_weight_gradient"));
  EXPECT_THAT(variants_for(conv_shape({256, 56, 56, 64}, 64, square(3, 2, 1))), gathered);
  EXPECT_THAT(variants_for(conv_shape({256, 56, 56, 64}, 64, square(3))), gathered);
  EXPECT_THAT(variants_for(conv_shape({256, 56, 56, 128}, 128, square(3, 1, 1), 32)),
              Pair("wgmma_slab", "wgmma_slab_weight_gradient"));
  EXPECT_THAT(variants_for(conv_shape({256, 56, 56, 144}, 144, square(3, 1, 1), 144)), Pair("wgmma_slab", "depthwise"));
  EXPECT_THAT(variants_for(conv_shape({256, 14, 14, 384}, 384, square(7, 1, 3), 384)), Pair("depthwise", "depthwise"));
  EXPECT_EQ(variants_for(conv_shape({8, 56, 2000, 64}, 64, square(3, 1, 1))).first, "wgmma_slab");
  EXPECT_EQ(variants_for(conv_shape({8, 56, 2000, 64}, 64, square(3, 1, 24, 24))).first, "wgmma_gather");
  EXPECT_THAT(variants_for(conv_shape({256, 224, 224, 3}, 64, square(7, 2, 3))),
              Pair("wgmma_narrow", "wgmma_narrow_weight_gradient"));
}

TEST(TensorCoreTile, NoInstructionImpliesAnother) {
  using enum runtime::MatrixInstruction;
  const ir::Graph graph = bf16_case("1x1, 128 to 256: forward");
  for (const auto& [instruction, name] :
       {std::pair{mma, "mma_gather"}, {wgmma, "wgmma_gather"}, {emulated, "emulated_gather"}}) {
    backends::Target target = hopper();
    target.device.matrix_instructions = {instruction};
    const backends::Sites sites(graph, target);
    std::vector<std::string_view> covering;
    for (const backends::Variant& variant : backends::matrix_variants()) {
      if (variant.covers(sites.at({false, 0, 1})) > 0) covering.push_back(variant.name);
    }
    EXPECT_THAT(covering, ::testing::ElementsAre(name));
  }
}

TEST(TensorCoreTile, EveryShapeHasTilesThatFitTheHardware) {
  int offered = 0;
  for (const backends::OpCase& op_case : backends::op_cases()) {
    const ir::Graph graph = op_case.graph(base::DType::bf16);
    const backends::Sites sites(graph, hopper());
    for (const backends::Variant& variant : backends::matrix_variants()) {
      const size_t count = variant.covers(sites.at({false, 0, graph.ops.size()}));
      if (count == 0 || variant.tunings == nullptr || conv_shape_of(graph.ops[0]) == nullptr) continue;
      const std::vector<backends::Tuning> tunings = variant.tunings(sites.at({false, 0, count}));
      ASSERT_FALSE(tunings.empty()) << op_case.name;
      for (const backends::Tuning& tuning : tunings) {
        const Tile tile = backends::matrix::to_tile(tuning);
        const ir::Op& op = graph.ops.front();
        const int weight_lines = (tile.held_weights || tile.narrow) && op.as<ir::Convolve>() != nullptr
                                     ? tile.columns
                                     : static_cast<int>(base::round_up(tile.columns, 64));
        const int bytes = tile.stages * ((tile.slabs ? 0 : tile.rows()) + weight_lines) * 128;
        EXPECT_LE(bytes, variant.name.starts_with("mma") ? 48 << 10 : 227 << 10) << op_case.name;
        const bool loads_weights_once = tile.narrow && op.as<ir::Convolve>() != nullptr;
        EXPECT_GE(tile.stages - tile.lag, loads_weights_once ? 0 : 2) << op_case.name;
        ++offered;
      }
    }
  }
  EXPECT_GT(offered, 100);
}

}  // namespace
}  // namespace convoy::testing
