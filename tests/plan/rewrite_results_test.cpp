// The rewrites that change a graph's arithmetic, against the graph as it was. Both run on the reference kernels.

#include <gmock/gmock.h>

#include <algorithm>

#include "core/ir/ops/folded_norm.hpp"
#include "core/plan/rewrite/attention.hpp"
#include "core/plan/rewrite/folds.hpp"
#include "core/plan/rewrite/recompute.hpp"
#include "core/plan/rewrite/rewrite.hpp"
#include "core/plan/selection.hpp"
#include "tests/plan/gradients.hpp"
#include "tests/support/layer_specs.hpp"

namespace convoy::plan {
namespace {

namespace specs = testing::specs;

const backends::Target rewriting_gpu{
    {.kind = runtime::DeviceKind::gpu,
     .compute_units = 132,
     .max_work_group = 1024,
     .local_bytes = 48 << 10,
     .max_allocation = uint64_t{16} << 30,
     .matrix_instructions = {runtime::MatrixInstruction::mma, runtime::MatrixInstruction::wgmma}}};

layers::Network classifier_of(specs::Specs body, std::vector<std::string> freeze = {}) {
  body.insert(body.end(), {specs::layer("flatten"), specs::dense(5)});
  return layers::make_network({.layers = std::move(body), .freeze = std::move(freeze)}, {8, 5, 4}, 5);
}

void expect_same_gradients(const layers::Network& network, const ir::Graph& graph, const ir::Graph& rewritten) {
  for (const int live : {4, 3, 0}) {
    const base::NamedTensors actual = gradients_by(network, rewritten, live);
    for (const auto& [name, expected] : gradients_by(network, graph, live)) {
      EXPECT_THAT(actual.at(name).values, ::testing::Pointwise(::testing::FloatNear(1e-4F), expected.values))
          << name << " of " << live;
    }
  }
}

template <typename Kind>
int count_of(const ir::Graph& graph) {
  return static_cast<int>(std::ranges::count_if(graph.ops, [](const ir::Op& op) { return op.as<Kind>() != nullptr; }));
}

config::LayerSpec pointwise(int filters) { return specs::conv(filters, 1, {{"bias", false}}); }

ir::Graph all_folded(ir::Graph graph) {
  fold_training_norms(graph, [](const ir::ConvShape&) { return true; });
  return graph;
}

// The first fold needs no data gradient, the second has an Add after its own, and the third has none.
TEST(FoldedNorm, GivesTheGradientsAndStatisticsOfTheTwoLayers) {
  const config::LayerSpec norm = specs::layer("batch_norm"), relu = specs::layer("relu");
  const layers::Network network =
      classifier_of({pointwise(6), norm, relu, specs::residual({pointwise(20), norm, relu, pointwise(6), norm}), relu});
  const ir::Graph graph = layers::training_graph(network, {}, {.samples = 4}), folded = all_folded(graph);
  EXPECT_EQ(count_of<ir::FoldMomentsGradient>(folded), 3);
  EXPECT_EQ(count_of<ir::Normalize>(folded), 0);
  expect_same_gradients(network, graph, folded);
}

layers::Network deep_network() {
  const config::LayerSpec norm = specs::layer("batch_norm"), relu = specs::layer("relu");
  const config::LayerSpec conv = specs::conv(8, 3, {{"padding", int64_t{1}}});
  specs::Specs body{conv, specs::layer("gelu"), specs::layer("dropout", {{"rate", 0.25}})};
  for (int block = 0; block < 4; ++block)
    body.insert(body.end(), {specs::residual({conv, norm, relu, conv, norm}), relu});
  return classifier_of(body);
}

TEST(LogSums, GiveAttentionTheSameGradients) {
  const config::LayerSpec attention = specs::layer("attention", {{"heads", int64_t{2}}});
  const layers::Network network = classifier_of({specs::conv(12, 1), attention, specs::residual({attention})});
  const ir::Graph graph = layers::training_graph(network, {}, {.samples = 4});
  ir::Graph keeping = graph;
  keep_log_sums(keeping, 1);
  EXPECT_EQ(keeping.values.size(), graph.values.size() + 2);
  expect_same_gradients(network, graph, keeping);
  recompute_activations(keeping);
  expect_same_gradients(network, graph, keeping);
}

TEST(Recompute, GivesTheSameGradientsAndStatistics) {
  const layers::Network network = deep_network();
  const ir::Graph graph = layers::training_graph(network, {}, {.samples = 4});
  for (ir::Graph recomputing : {graph, rewrite(graph, rewriting_gpu)}) {
    recompute_activations(recomputing);
    EXPECT_GT(count_of<ir::Convolve>(recomputing), count_of<ir::Convolve>(graph) + 3);
    expect_same_gradients(network, graph, recomputing);
  }
}

TEST(Recompute, HalvesTheMemoryOfDeepNetworks) {
  for (const char* preset : {"resnet50", "densenet121", "vit_small_patch16_224", "convnext_tiny", "efficientnet_b0"}) {
    const layers::Network network = layers::make_network({.preset = preset}, {3, 224, 224}, 1000);
    const ir::Graph graph = layers::training_graph(network, {}, {64, base::DType::bf16});
    EXPECT_LE(2 * planned_bytes(graph, rewriting_gpu.device, {.deterministic = true, .recompute = true}),
              planned_bytes(graph, rewriting_gpu.device, {.deterministic = true}))
        << preset;
  }
}

TEST(Overlap, ChangesNoBit) {
  const layers::Network network = deep_network();
  const ir::Graph graph = layers::training_graph(network, {}, {.samples = 4});
  const base::NamedTensors expected = gradients_by(network, graph, 3);
  for (const OverlapRules& rules : {OverlapRules{0, 0, 0}, OverlapRules{0, 0, 1e30}, OverlapRules{1e30, 1e30, 0, 3}}) {
    EXPECT_TRUE(gradients_by(network, graph, 3, {.fuse = false, .plain_only = true, .overlap = rules}) == expected);
  }
}

TEST(FoldedNorm, LeavesFrozenAndSynchronisedLayers) {
  const specs::Specs body{specs::conv(8, 3), specs::named("conv", pointwise(16)),
                          specs::named("norm", specs::layer("batch_norm"))};
  const auto folds = [&](std::vector<std::string> freeze, bool sync) {
    const layers::Network network = classifier_of(body, std::move(freeze));
    return count_of<ir::FoldMoments>(
        all_folded(layers::training_graph(network, {}, {.samples = 4, .sync_batch_norm = sync})));
  };
  EXPECT_EQ(folds({}, false), 1);
  EXPECT_EQ(folds({}, true), 0);
  EXPECT_EQ(folds({"conv"}, false), 0);
  EXPECT_EQ(folds({"norm"}, false), 0);
}

TEST(FoldedNorm, IsChosenForTheLargeWideningLayersOfResNet50InBf16) {
  const layers::Network network = layers::make_network({.preset = "resnet50"}, {3, 224, 224}, 1000);
  const auto folds = [&](int samples, base::DType type) {
    return count_of<ir::FoldMoments>(
        rewrite(layers::training_graph(network, {}, {.samples = samples, .storage_type = type}), rewriting_gpu));
  };
  EXPECT_EQ(folds(256, base::DType::bf16), 14);
  EXPECT_EQ(folds(2, base::DType::bf16), 0);
  EXPECT_EQ(folds(256, base::DType::f32), 0);
}

layers::Network dense_block() {
  const config::LayerSpec norm = specs::layer("batch_norm"), relu = specs::layer("relu");
  const config::LayerSpec grow = specs::concat({}, {norm, relu, specs::conv(8, 3, {{"padding", 1}, {"bias", false}})});
  return classifier_of({specs::conv(8, 1), grow, grow, grow, norm, relu});
}

TEST(JoinedParts, HaveTheirMomentsTakenOnce) {
  const ir::Graph graph = layers::training_graph(dense_block(), {}, {.samples = 4}),
                  rewritten = rewrite(graph, rewriting_gpu);
  for (const ir::Op& op : rewritten.ops) {
    const auto* moments = op.as<ir::Moments>();
    EXPECT_TRUE(moments == nullptr || moments->extent.channels == 8) << describe(op);
  }
  EXPECT_EQ(count_of<ir::Moments>(rewritten), 4);
  expect_same_gradients(dense_block(), graph, rewritten);

  const ir::Graph synchronised = layers::training_graph(dense_block(), {}, {.samples = 4, .sync_batch_norm = true});
  EXPECT_EQ(count_of<ir::JoinMoments>(rewrite(synchronised, rewriting_gpu)), 0);
}

TEST(JoinedParts, ExtendTheLastJoinWhereAllAreListedAgain) {
  const auto network_joining = [](bool all_parts) {
    specs::Specs body{specs::named("part0", specs::conv(8, 1))};
    std::vector<std::string> parts{"part0"};
    for (const std::string number : {"1", "2", "3"}) {
      body.push_back(specs::named("part" + number, specs::conv(8, 1)));
      parts.push_back("part" + number);
      body.push_back(specs::named("join" + number, specs::layer("concat")));
      body.back().from = parts;
      if (!all_parts) parts = {"join" + number};
    }
    return classifier_of(body);
  };
  const layers::Network listed = network_joining(true), extended = network_joining(false);
  const ir::Graph graph = layers::training_graph(listed, {}, {.samples = 4});
  EXPECT_EQ(count_of<ir::SliceChannels>(graph), 6);
  expect_same_gradients(extended, layers::training_graph(extended, {}, {.samples = 4}), graph);
}

TEST(JoinedParts, AreCopiedAndAddedInsideTheNormsPasses) {
  const ir::Graph graph = rewrite(layers::training_graph(dense_block(), {}, {.samples = 4}), rewriting_gpu);
  const backends::Sites sites(graph, rewriting_gpu);
  const std::string choices = describe(graph, select(sites, {variants_for(rewriting_gpu)}));
  EXPECT_THAT(choices, ::testing::HasSubstr("join_channels 4x5x4x24 from 16 8 | normalize 4x5x4x24 +updates | relu"));
  EXPECT_THAT(choices,
              ::testing::HasSubstr("normalize_gradient 4x5x4x16 +sums | slice_channels 4x5x4x16 at 0 of 24 | add"));
}

// The choices for a network in bf16, after checking that the rewrites change none of its gradients.
std::string checked_choices(const layers::Network& network) {
  const ir::Graph graph = layers::training_graph(network, {}, {4, base::DType::bf16}),
                  rewritten = rewrite(graph, rewriting_gpu);
  expect_same_gradients(network, graph, rewritten);
  const backends::Sites sites(rewritten, rewriting_gpu);
  return describe(rewritten, select(sites, {variants_for(rewriting_gpu)}));
}

TEST(JoinedParts, AreReadAndWrittenByTheConvolutionsAfterThem) {
  using ::testing::HasSubstr;
  const config::LayerSpec join = specs::concat({specs::conv(8, 1)}, {specs::conv(24, 1)});
  const std::string one_reader = checked_choices(classifier_of({join, specs::conv(16, 3)}));
  EXPECT_THAT(one_reader, HasSubstr("join_channels 4x5x4x32 from 8 24 | convolve"));
  EXPECT_THAT(one_reader, HasSubstr("join_channels 4x5x4x32 from 8 24 | weight_gradient"));
  EXPECT_THAT(one_reader, HasSubstr("| slice_channels 4x5x4x24 at 8 of 32 | slice_channels 4x5x4x8 at 0 of 32 =>"));

  const std::string two_readers =
      checked_choices(classifier_of({join, specs::residual({specs::conv(8, 1)}, {specs::conv(8, 1)})}));
  EXPECT_THAT(two_readers, ::testing::Not(HasSubstr("from 8 24 =>")));
  EXPECT_THAT(checked_choices(classifier_of({join, specs::residual({specs::conv(32, 1)})})), HasSubstr("from 8 24 =>"));
}

TEST(Shortcuts, AreNormalizedAndSpreadInsideTheBlocksOwnPasses) {
  const config::LayerSpec norm = specs::layer("batch_norm");
  const specs::Specs wide{specs::conv(16, 3, {{"stride", 2}, {"padding", 1}}), norm},
      narrow{specs::conv(16, 1, {{"stride", 2}}), norm};
  for (const config::LayerSpec& block : {specs::residual(wide, narrow), specs::residual(narrow, wide)}) {
    const std::string choices = checked_choices(classifier_of({specs::conv(8, 1), block}));
    EXPECT_THAT(choices, ::testing::HasSubstr("normalize 4x3x2x16 +updates | normalize 4x3x2x16 +updates | add"));
    EXPECT_THAT(choices, ::testing::HasSubstr("3x3/2 pad 1 | average_pool_gradient 4x5x4x8 -> 3x2 1x1/2 | add"));
  }
}

TEST(Chains, FindAGatedNormAgainAndGiveTheSameGradients) {
  const auto named = [](const char* name, const char* type) { return specs::named(name, specs::layer(type)); };
  const layers::Network network = classifier_of({specs::conv(8, 3),
                                                 specs::layer("batch_norm"),
                                                 named("gated", "silu"),
                                                 specs::layer("adaptive_avg_pool", {{"size", 1}}),
                                                 specs::conv(8, 1),
                                                 named("gate", "sigmoid"),
                                                 {.type = "multiply", .from = {"gated", "gate"}},
                                                 specs::layer("scale")});
  const ir::Graph graph = layers::training_graph(network, {}, {.samples = 4}),
                  rewritten = rewrite(graph, rewriting_gpu);
  EXPECT_GT(count_of<ir::Normalize>(rewritten), 3);
  expect_same_gradients(network, graph, rewritten);
}

TEST(Chains, LeaveOnlyTheLossOfAPresetToAReferenceKernel) {
  for (const char* preset : {"vit_small_patch16_224", "convnext_tiny", "efficientnet_b0", "unet"}) {
    const layers::Network network = layers::make_network({.preset = preset}, {3, 224, 224}, 1000);
    const ir::Graph graph =
        rewrite(layers::training_graph(network, {}, {.samples = 8, .storage_type = base::DType::bf16}), rewriting_gpu);
    const backends::Sites sites(graph, rewriting_gpu);
    for (const Choice& choice : select(sites, {variants_for(rewriting_gpu)})) {
      EXPECT_TRUE(!is_plain(*choice.variant) || choice.range.first == graph.first_backward_op)
          << preset << ": " << describe(sites.at(choice.range));
    }
  }
}

}  // namespace
}  // namespace convoy::plan
