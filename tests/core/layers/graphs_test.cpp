#include <gmock/gmock.h>

#include <algorithm>

#include "core/backends/variant.hpp"
#include "core/ir/ops/multiply.hpp"
#include "core/ir/ops/view.hpp"
#include "core/layers/option_table.hpp"
#include "core/layers/summary.hpp"
#include "tests/support/layer_specs.hpp"

namespace convoy::layers {
namespace {

using namespace testing::specs;
using namespace ir;
using ::testing::ElementsAre;

template <typename... Kinds>
std::vector<std::string> kinds() {
  return {typeid(Kinds).name()...};
}

std::vector<std::string> kinds_of(const std::vector<Op>& list) {
  std::vector<std::string> result;
  for (const Op& op : list) result.emplace_back(op.kind().name());
  return result;
}

Graph training(const Network& model, const GraphOptions& options = {2}) { return training_graph(model, {}, options); }

const LayerSpec batch_norm = layer("batch_norm"), relu = layer("relu"), flatten = layer("flatten");

TEST(Graphs, FusableOpsAreNeighboursAndAddCopiesNoGradient) {
  const Graph graph =
      training(network({conv(4, 1), relu, residual({conv(4, 1), batch_norm}), relu, flatten, dense(2)}));
  EXPECT_EQ(kinds_of(graph.ops),
            (kinds<Convolve, Activate, Convolve, Moments, Normalize, Add, Activate, Convolve, CrossEntropy,
                   ConvWeightGradient, ConvDataGradient, ActivateGradient, NormalizeSums, NormalizeGradient,
                   ConvWeightGradient, ConvDataGradient, Add, ActivateGradient, ConvWeightGradient>()));
  EXPECT_EQ(graph.first_backward_op, 8);
  EXPECT_EQ(graph.ops[16].as<Add>()->a, graph.ops[11].as<ActivateGradient>()->dx);
}

TEST(Graphs, GradientsAreSummedWhereAValueFansOut) {
  const Graph graph = training(network(
      {named("x", conv(2, 1)), layer("global_avg_pool"), from({"x", "1"}, layer("multiply")), flatten, dense(2)}));
  EXPECT_EQ(kinds_of(graph.ops),
            (kinds<Convolve, Pool, Gather, Multiply, Convolve, CrossEntropy, ConvWeightGradient, ConvDataGradient,
                   Multiply, Multiply, Scatter, PoolGradient, Add, ConvWeightGradient>()));
  EXPECT_EQ(graph.ops.back().as<ConvWeightGradient>()->dy, graph.ops[12].as<Add>()->y);
}

TEST(Graphs, ALayerThatNothingReadsGetsNoGradient) {
  const Graph graph = training(network({flatten, dense(3), dense(4), from({"1"}, dense(2))}));
  EXPECT_EQ(
      kinds_of(graph.ops),
      (kinds<Convolve, Convolve, Convolve, CrossEntropy, ConvWeightGradient, ConvDataGradient, ConvWeightGradient>()));
}

TEST(Graphs, ShortcutRunsFirstButItsParametersFollowTheBodys) {
  const Graph graph = inference_graph(network({residual({conv(4, 1, {{"bias", false}})}, {conv(4, 1)})}), {});
  EXPECT_EQ(graph.ops[0].layer, "0.shortcut.0");
  EXPECT_EQ(graph.parameters[0].name, "0.body.0.weight");
}

TEST(Graphs, FlattenCostsNothingBeforeDenseAndOneCopyBeforeBatchNorm) {
  const Graph free = inference_graph(network({flatten, relu, dense(2)}), {});
  EXPECT_EQ(kinds_of(free.ops), (kinds<Activate, Convolve, Convert>()));
  EXPECT_EQ(free.parameters[0].taps, 30);
  const Graph copied = inference_graph(network({flatten, batch_norm, dense(2)}), {});
  EXPECT_EQ(kinds_of(copied.ops), (kinds<Convert, Normalize, Convolve, Convert>()));
  EXPECT_EQ(copied.parameters[4].taps, 1);
}

TEST(Graphs, NoGradientWorkLiesBelowTheFirstTrainableLayer) {
  const Graph graph = training(network({named("stem.conv", conv(4, 3)), named("stem.norm", batch_norm),
                                        layer("max_pool", {{"size", 2}}), flatten, dense(2)},
                                       {3, 6, 5}, {"stem"}));
  EXPECT_EQ(kinds_of(graph.ops),
            (kinds<Convolve, LoadMoments, Normalize, Pool, Convolve, CrossEntropy, ConvWeightGradient>()));
  EXPECT_EQ(graph.ops[2].as<Normalize>()->mean_update, no_value);
  EXPECT_EQ(graph.ops[3].as<Pool>()->choice, no_value);
}

TEST(Graphs, SynchronisedBatchNormExchangesInBothPasses) {
  const Graph graph = training(network({flatten, dense(2), batch_norm}), {.samples = 2, .sync_batch_norm = true});
  EXPECT_EQ(kinds_of(graph.ops), (kinds<Convolve, Moments, Exchange, Normalize, CrossEntropy, NormalizeSums, Exchange,
                                        NormalizeGradient, ConvWeightGradient>()));
}

TEST(Graphs, AFinalSoftmaxIsAppliedOnce) {
  const Network model = network({flatten, dense(2, {{"activation", "softmax"}})});
  EXPECT_EQ(kinds_of(training(model).ops), (kinds<Convolve, CrossEntropy, ConvWeightGradient>()));
  EXPECT_EQ(kinds_of(training_graph(model, {config::LossType::mse}, {}).ops),
            (kinds<Convolve, Softmax, SquaredError, SoftmaxGradient, ConvWeightGradient>()));
  const Graph inference = inference_graph(model, {});
  EXPECT_EQ(inference.scores, inference.ops[1].as<Convert>()->y);
  EXPECT_EQ(inference.outputs, inference.ops[3].as<Convert>()->y);
}

TEST(Graphs, InferenceFoldsBatchNormUnlessAnotherBranchReadsTheConvolution) {
  const Graph folded = inference_graph(network({conv(4, 3), batch_norm, layer("dropout", {{"rate", 0.5}})}), {});
  EXPECT_EQ(kinds_of(folded.ops), (kinds<Convolve, Convert>()));
  EXPECT_EQ(folded.prepare.at(0).as<FoldNormalization>()->folded_weight, folded.ops[0].as<Convolve>()->weight);
  const Graph shared = inference_graph(network({conv(4, 3), residual({batch_norm})}), {});
  EXPECT_EQ(kinds_of(shared.ops), (kinds<Convolve, Normalize, Add, Convert>()));
  const Graph read_later = inference_graph(network({conv(4, 3), batch_norm, from({"1", "0"}, layer("add"))}), {});
  EXPECT_EQ(kinds_of(read_later.ops), kinds_of(shared.ops));
}

TEST(Graphs, SamePaddingPutsTheExtraAtTheEnd) {
  const Graph graph = inference_graph(network({conv(4, 3, {{"stride", 2}, {"padding", "same"}})}), {});
  const ConvShape shape = graph.ops[0].as<Convolve>()->shape;
  EXPECT_EQ(shape.output, (Extent{1, 3, 3, 4}));
  EXPECT_EQ(shape.window.pad_top, 0);
  EXPECT_EQ(shape.window.pad_left, 1);
}

TEST(Graphs, EveryTemporaryOfEveryPresetIsWrittenOnceBeforeItIsRead) {
  for (const std::string& name : preset_names()) {
    const Network model = make_network({.preset = name}, {3, name == "unet" ? 64 : 65, name == "unet" ? 48 : 47}, 10);
    for (const Graph& graph : {training(model), inference_graph(model, {})}) {
      std::vector<int> writes(graph.values.size());
      for (const Op& op : graph.ops) {
        for (const ValueId id : inputs_of(op)) {
          EXPECT_TRUE(writes[id] == 1 || graph.values[id].storage != Storage::temporary) << name << " " << op.layer;
        }
        for (const ValueId id : outputs_of(op)) EXPECT_EQ(++writes[id], 1) << name << " " << op.layer;
      }
    }
  }
}

TEST(Presets, HaveTorchvisionsParameterAndOperationCounts) {
  const std::tuple<const char*, int64_t, double> published[] = {{"resnet18", 11'689'512, 1.814},
                                                                {"resnet34", 21'797'672, 3.664},
                                                                {"resnet50", 25'557'032, 4.089},
                                                                {"mobilenet_v2", 3'504'872, 0.301},
                                                                {"vgg16", 138'357'544, 15.470}};
  for (const auto& [name, parameters, billion_multiplications] : published) {
    const Summary summary = summarize(make_network({.preset = name}, {3, 224, 224}, 1000));
    EXPECT_EQ(summary.parameters, parameters) << name;
    EXPECT_NEAR(summary.flops / 2e9, billion_multiplications, 0.001) << name;
  }
}

TEST(Presets, HaveThePublishedParameterCounts) {
  const std::pair<const char*, int64_t> published[] = {
      {"resnet101", 44'549'160},         {"resnet152", 60'192'808},
      {"resnext50_32x4d", 25'028'904},   {"densenet121", 7'978'856},
      {"efficientnet_b0", 5'288'548},    {"mobilenet_v3_small", 2'542'856},
      {"mobilenet_v3_large", 5'483'032}, {"convnext_tiny", 28'589'128},
      {"vit_b_16", 86'567'656},          {"vit_small_patch16_224", 22'050'664}};
  for (const auto& [name, parameters] : published) {
    EXPECT_EQ(summarize(make_network({.preset = name}, {3, 224, 224}, 1000)).parameters, parameters) << name;
  }
}

TEST(Presets, Resnet9IsNamedByPosition) {
  std::vector<std::string> names;
  for (const Parameter& parameter : training(make_network({.preset = "resnet9"}, {3, 32, 32}, 10)).parameters) {
    if (parameter.role == ParameterRole::weight) names.push_back(parameter.name);
  }
  EXPECT_THAT(names, ElementsAre("0.weight", "3.weight", "7.body.0.weight", "7.body.3.weight", "8.weight", "12.weight",
                                 "16.body.0.weight", "16.body.3.weight", "19.weight"));
}

TEST(Summaries, HaveARowForEachLayer) {
  const Network model =
      network({residual({conv(3, 1, {{"activation", "relu"}})}), flatten, dense(20)}, {3, 6, 5}, {"0"});
  EXPECT_EQ(describe(summarize(model)),
            "layer       type               output    parameters     FLOPs\n"
            "0           residual            3x6x5\n"
            "  0.body.0  conv + relu         3x6x5            12       540\n"
            "1           flatten                90\n"
            "2           dense                  20         1,820     3.6 k\n"
            "1,832 parameters (1,820 trainable), 4.1 k FLOPs for one sample's forward pass\n");
}

}  // namespace
}  // namespace convoy::layers
