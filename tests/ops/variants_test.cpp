#include <gmock/gmock.h>

#include "core/backends/cases/chain.hpp"
#include "core/plan/selection.hpp"
#include "core/plan/tools/harness.hpp"
#include "tests/ops/random_cases.hpp"
#include "tests/ops/variant_sampler.hpp"
#include "tests/support/device.hpp"

namespace convoy::testing {
namespace {

using namespace backends;
using base::DType;
using cases::Chain;
using cases::conv_shape;
using cases::square;

void expect_family_matches(const Target& target, std::span<const Variant> family, int quota) {
  VariantSampler sampler(test_device(), target, quota);
  sampler.check(family, op_cases());
  for (const Variant& variant : family) EXPECT_GT(sampler.checked(variant.name), 0) << variant.name;
}

TEST(Variants, PortableOnesMatchTheReference) {
  expect_family_matches(gpu_target(test_device()), portable_variants(), 2);
}

TEST(Variants, StreamingOnesMatchTheReference) {
  expect_family_matches(gpu_target(test_device()), streaming_variants(), 2);
}

TEST(Variants, ShortPassesFinishTheirOwnSums) {
  if (test_device().abilities().max_work_group < 128) GTEST_SKIP() << "the device's work-groups are too small";
  for (const Extent& extent : {Extent{5, 17, 13, 136}, Extent{3, 9, 9, 58}, Extent{4, 2, 3, 67}})
    expect_passes_finish_their_sums(test_device(), extent);
}

TEST(Variants, ChainsOnACpuWithTheEmulatedTileLeaveTheirSumsToASecondLaunch) {
  Target target{test_device().abilities()};
  target.device.kind = runtime::DeviceKind::cpu;
  target.device.matrix_instructions = {runtime::MatrixInstruction::emulated};
  const Graph graph = case_named("gate gradient, 264 channels").graph(DType::f32);
  const Sites sites(graph, target);
  const plan::Selection selection = plan::select(sites, {{&variant_named("stream_chain")}});
  ASSERT_EQ(selection.size(), 1U);
  EXPECT_EQ(selection[0].recipe.launches.size(), 2U);
  expect_matches_reference(test_device(), sites, selection[0].range, selection[0].recipe);
}

TEST(Variants, MatchTheReferenceInF16) {
  VariantSampler sampler(test_device(), gpu_target(test_device()), 1, {DType::f16, DType::f16});
  for (const auto family : {portable_variants(), streaming_variants()}) {
    sampler.check(family, op_cases());
    for (const Variant& variant : family) EXPECT_GT(sampler.checked(variant.name), 0) << variant.name;
  }
}

TEST(Variants, CpuOnesMatchTheReference) {
  if (test_device().abilities().kind != runtime::DeviceKind::cpu) GTEST_SKIP() << "the device is no CPU";
  // Those that need bf16 instructions have cpu_bf16_test.cpp.
  std::vector<Variant> on_any_cpu;
  for (const Variant& variant : cpu_variants()) {
    if (variant.name.find("amx") == std::string::npos && !variant.name.starts_with("cpu_bf16"))
      on_any_cpu.push_back(variant);
  }
  expect_family_matches({test_device().abilities()}, on_any_cpu, 1);
}

TEST(Variants, MatchTheReferenceOnRandomShapesWithCappedAbilities) {
  const runtime::Device device = limited_test_device("work_group=64,local_bytes=16384,max_allocation=1048576");
  VariantSampler sampler(device, gpu_target(device), 3);
  const char* names_by_seed[] = {"tiled_product", "depthwise", "winograd"};
  for (uint64_t seed = 3; seed < 6; ++seed) {
    sampler.check({&variant_named(names_by_seed[seed % 3]), 1}, random_convolution_cases(seed));
    EXPECT_EQ(sampler.checked(names_by_seed[seed % 3]), 3);
  }
  for (uint64_t seed = 0; seed < 30; ++seed) {
    sampler.check({&variant_named("im2col"), 1}, random_convolution_cases(seed));
  }
}

TEST(Variants, EachShapeOfWorkItemDoesTheProductWholeOrSplit) {
  const std::pair<const char*, Tuning> trials[] = {
      {"convolve + moments, 24 channels", {{"rows", 64}, {"columns", 32}, {"item_rows", 4}, {"splits", 1}}},
      {"convolve + relu, 24 channels", {{"rows", 64}, {"columns", 64}, {"item_rows", 8}, {"splits", 1}}},
      {"data gradient + add, 5 channels", {{"rows", 32}, {"columns", 64}, {"item_rows", 4}, {"splits", 2}}},
      {"dense + relu", {{"rows", 32}, {"columns", 64}, {"item_rows", 4}, {"splits", 5}}},
      {"3x3, 24 to 40: weight gradient", {{"rows", 64}, {"columns", 64}, {"item_rows", 8}, {"splits", 3}}},
      {"3x3 stride 2, 64 to 64: data gradient", {{"rows", 128}, {"columns", 128}, {"item_rows", 16}, {"splits", 1}}}};
  const Variant& variant = variant_named("tiled_product");
  for (auto [name, tuning] : trials) {
    SCOPED_TRACE(name);
    if (tuning["item_rows"] == 16 && test_device().abilities().local_bytes < 32 << 10) continue;
    tuning["depth"] = 8;
    const Graph graph = case_named(name).graph(DType::f32);
    const Sites sites(graph, gpu_target(test_device()));
    const OpRange all{false, 0, graph.ops.size()};
    ASSERT_EQ(variant.covers(sites.at(all)), all.count);
    expect_matches_reference(test_device(), sites, all, variant.build(sites.at(all), tuning));
  }
}

TEST(Variants, StreamingOnesTakeASkipConnectionsOpsInOnePass) {
  const std::pair<const char*, const char*> trials[] = {
      {"stream_forward", "normalize + normalize + add + relu, 24 channels"},
      {"stream_forward", "normalize + kept relu + max pool, 5 channels"},
      {"stream_forward", "normalize + kept relu + max pool, 64 channels"},
      {"stream_backward", "max pool gradient + add + relu gradient + sums + normalize gradient, 5 channels"},
      {"stream_backward", "max pool 3 gradient + masked gradient + sums + normalize gradient, 24 channels"},
      {"stream_pixel_loss", "weighted cross-entropy of pixels"},
      {"stream_pixel_loss", "cross-entropy of many pixels"}};
  for (const auto& [variant_name, name] : trials) {
    SCOPED_TRACE(name);
    const Variant& variant = variant_named(variant_name);
    const Graph graph = case_named(name).graph(DType::f32);
    const Sites sites(graph, gpu_target(test_device()));
    const OpRange all{false, 0, graph.ops.size()};
    ASSERT_EQ(variant.covers(sites.at(all)), all.count);
    const Tuning tuning = plan::tunings_of(variant, sites.at(all)).front();
    expect_matches_reference(test_device(), sites, all, variant.build(sites.at(all), tuning));
  }
}

TEST(Variants, Im2colWorksInChunksThatFitAnAllocation) {
  Target target{test_device().abilities()};
  target.device.max_allocation = 4096;
  for (const char* pass : {"forward", "data gradient", "weight gradient"}) {
    const Graph graph = case_named(std::string("3 groups, 6 to 9: ") + pass).graph(DType::f32);
    const Sites sites(graph, target);
    const Recipe recipe = variant_named("im2col").build(sites.at({false, 0, 1}), {});
    EXPECT_THAT(recipe.scratch_bytes, ::testing::Each(::testing::Le(4096)));
    expect_matches_reference(test_device(), sites, {false, 0, 1}, recipe);
  }
}

// With a scale of 0 every tap ties, and the scale's gradient depends on which input is saved.
TEST(Variants, AFusedMaxPoolPicksByTheSignOfTheScale) {
  const Graph graph = Chain(DType::f32, {1, 2, 2, 3}).normalize_and_pick(square(2, 2)).graph();
  const auto& normalize = *graph.ops[0].as<ir::Normalize>();
  const auto& pool = *graph.ops[1].as<ir::Pool>();
  const plan::HostValues inputs{{normalize.x, {2, 2, 2, 5, 5, 5, -3, -3, -3, 5, -3, 1}},
                                {normalize.moments, {0, 0, 0, 1, 1, 1, 4, 4, 4}},
                                {normalize.scale, {1, -1, 0}},
                                {normalize.shift, {0, 0, 7}}};
  const plan::HostValues results =
      plan::run_graph(limited_test_device("as_gpu=1"), graph, inputs, {.live = 1}, {.check_variants = false});
  EXPECT_THAT(results.at(pool.picked), ::testing::ElementsAre(5, -3, 2));
  EXPECT_THAT(results.at(pool.choice), ::testing::ElementsAre(1, 2, 0));
  EXPECT_THAT(results.at(pool.y), ::testing::Pointwise(::testing::DoubleNear(1e-4), {5.0, 3.0, 7.0}));
}

TEST(Variants, AStreamingSoftmaxTakesMaskedAndHugeScores) {
  const Graph graph = Chain(DType::f32, {1, 1, 2, 3}).softmax().graph();
  const auto& op = *graph.ops[0].as<ir::Softmax>();
  const plan::HostValues inputs{{op.x, {-HUGE_VAL, 1, 1 + std::log(3), 1e30, -1e30, 1e30}}};
  const plan::HostValues results =
      plan::run_graph(limited_test_device("as_gpu=1"), graph, inputs, {.live = 1}, {.check_variants = false});
  EXPECT_THAT(results.at(op.y), ::testing::Pointwise(::testing::DoubleNear(1e-6), {0.0, 0.25, 0.75, 0.5, 0.0, 0.5}));
}

Target large_gpu() {
  return {{.kind = runtime::DeviceKind::gpu,
           .compute_units = 100,
           .max_work_group = 256,
           .local_bytes = 32 << 10,
           .global_bytes = uint64_t{64} << 30,
           .max_allocation = uint64_t{16} << 30}};
}

plan::Choice first_choice(const Graph& graph, const Target& target) {
  const Sites sites(graph, target);
  return plan::select(sites, {plan::variants_for(target)}).front();
}

std::string_view variant_for(const ConvShape& shape, const Target& target = large_gpu()) {
  return first_choice(Chain(DType::f32, shape.input).convolve(shape, false).graph(), target).variant->name;
}

TEST(VariantChoice, FollowsTheShapeOnAGpu) {
  EXPECT_EQ(variant_for(conv_shape({256, 28, 28, 128}, 128, square(3, 1, 1))), "winograd");
  EXPECT_EQ(variant_for(conv_shape({256, 32, 32, 3}, 64, square(3, 1, 1))), "tiled_product");
  EXPECT_EQ(variant_for(conv_shape({256, 28, 28, 128}, 128, square(3, 2, 1))), "tiled_product");
  EXPECT_EQ(variant_for(conv_shape({256, 28, 28, 192}, 192, square(3, 1, 1), 192)), "depthwise");
  EXPECT_EQ(variant_for(conv_shape({1024, 224, 224, 64}, 64, square(3, 1, 1))), "direct_forward");
}

TEST(VariantChoice, WinogradOnRequestLeavesOutStemsAndNeedsRoomForItsScratch) {
  Target target = large_gpu();
  target.conv_algorithm = config::ConvAlgorithm::winograd;
  EXPECT_EQ(variant_for(conv_shape({2, 8, 8, 4}, 4, square(3, 1, 1)), target), "winograd");
  EXPECT_EQ(variant_for(conv_shape({2, 8, 8, 3}, 4, square(3, 1, 1)), target), "tiled_product");
  target.device.max_allocation = 128 << 20;
  EXPECT_EQ(variant_for(conv_shape({256, 28, 28, 128}, 128, square(3, 1, 1)), target), "tiled_product");
}

TEST(VariantChoice, TheClassifierFusesOnlyOneLayersGradients) {
  const ConvShape head = conv_shape({4, 1, 1, 24}, 10, square(1)), other = conv_shape({4, 1, 1, 8}, 10, square(1));
  const auto variant_with = [&](const ConvShape& data) {
    const Graph graph =
        Chain(DType::f32, head.output).cross_entropy(0).weight_gradient(head, true).data_gradient(data).graph();
    return first_choice(graph, large_gpu()).variant->name;
  };
  EXPECT_EQ(variant_with(head), "classifier");
  EXPECT_EQ(variant_with(other), "stream_cross_entropy");
}

TEST(VariantChoice, OnlyMasksAndFusedProductsNeedWholeChunksOfChannels) {
  const auto variant_of = [](const Chain& chain) { return first_choice(chain.graph(), large_gpu()).variant->name; };
  const Extent image{4, 6, 6, 12};
  EXPECT_EQ(variant_of(Chain(DType::bf16, image).activate(Activation::relu)), "stream_forward");
  EXPECT_EQ(variant_of(Chain(DType::bf16, image).activate(Activation::relu, true)), "plain_activate");
  EXPECT_EQ(variant_of(Chain(DType::bf16, image).activate_gradient(Activation::relu, true)), "plain_activate_gradient");
  const ConvShape stem = conv_shape({4, 6, 6, 1}, 12, square(3, 1, 1)), head = conv_shape({4, 1, 1, 12}, 10, square(1));
  EXPECT_EQ(variant_of(Chain(DType::f32, stem.input).convolve(stem, true).pool(PoolKind::max, square(2, 2))),
            "tiled_product");
  EXPECT_EQ(variant_of(Chain(DType::f32, head.output).cross_entropy(0).weight_gradient(head, true)),
            "stream_cross_entropy");
}

TEST(VariantChoice, DeterministicSplitsIgnoreTheComputeUnits) {
  const ConvShape shape = conv_shape({64, 28, 28, 64}, 64, square(1));
  const Graph graph = Chain(DType::f32, shape.output).weight_gradient(shape, true).graph();
  Target many = large_gpu(), few = large_gpu();
  few.device.compute_units = 4;
  EXPECT_NE(first_choice(graph, many).tuning, first_choice(graph, few).tuning);
  many.deterministic = few.deterministic = true;
  EXPECT_EQ(first_choice(graph, many).tuning, first_choice(graph, few).tuning);
}

}  // namespace
}  // namespace convoy::testing
