#include <gmock/gmock.h>

#include <cmath>

#include "core/base/error.hpp"
#include "core/base/random.hpp"
#include "core/formats/pretrained.hpp"
#include "core/formats/safetensors.hpp"
#include "core/layers/norm_warnings.hpp"
#include "core/layers/option_table.hpp"
#include "core/layers/summary.hpp"
#include "core/layers/targets.hpp"
#include "tests/support/folders.hpp"
#include "tests/support/layer_specs.hpp"
#include "tests/support/refusal.hpp"

namespace convoy::layers {
namespace {

using namespace testing::specs;
using ::testing::HasSubstr;
using testing::refuses;

TEST(NetworkErrors, StartWithTheLayersOrigin) {
  LayerSpec pool = layer("max_pool", {{"size", 3}});
  pool.origin = "cifar.yaml:14: model.layers[3]";
  EXPECT_THAT(
      [&] {
        network({pool}, {1, 2, 2});
      },
      refuses("cifar.yaml:14: model.layers[3] (max_pool): a 3x3 window does not fit its 2x2 input"));
}

TEST(NetworkErrors, NameTheCause) {
  constexpr int huge = 1 << 24;
  const LayerSpec flatten = layer("flatten");
  const std::pair<Specs, const char*> cases[] = {
      {{layer("attention", {{"heads", 7}})}, "heads (7) must divide"},
      {{layer("upsample")}, "either 'scale' or 'size'"},
      {{layer("conv_transpose", {{"filters", 2}, {"kernel", 2}, {"output_padding", 1}})}, "less than its stride"},
      {{layer("conw")}, "did you mean 'conv'?"},
      {{conv(4, 3, {{"strides", 2}})}, "did you mean 'stride'?"},
      {{layer("conv", {{"filters", 4}})}, "it needs 'kernel'"},
      {{conv(4, 3, {{"bias", 1}})}, "bias must be true or false"},
      {{conv(4, 3, {{"stride", std::vector<int64_t>{1}}})}, "stride must be a whole number or [height, width]"},
      {{conv(4, 3, {{"activation", "rellu"}})}, "did you mean 'relu'?"},
      {{conv(0, 3)}, "filters must be from 1"},
      {{conv(4, 3, {{"padding", -1}})}, "padding must be from 0"},
      {{conv(4, 3, {{"groups", 2}})}, "groups (2) must divide both its 3 input channels"},
      {{conv(4, 3, {{"dilation", 3}})}, "a 7x7 window does not fit its 6x5 input"},
      {{conv(4, 3, {{"padding", huge}})}, "above the limit"},
      {{conv(4, huge, {{"dilation", huge}, {"padding", "same"}})}, "too large"},
      {{flatten, dense(huge), dense(huge)}, "its weight would be 16777216x16777216"},
      {{dense(4)}, "put flatten or global_avg_pool before it"},
      {{flatten, conv(4, 1)}, "it needs images, but its input is 90 features"},
      {{layer("max_pool", {{"size", 2}, {"padding", 2}})}, "more than half"},
      {{layer("dropout", {{"rate", 1}})}, "rate must be at least 0 and below 1"},
      {{layer("batch_norm", {{"eps", 0}})}, "eps must be above 0"},
      {{layer("batch_norm", {{"momentum", double{NAN}}})}, "momentum must be finite"},
      {{layer("group_norm", {{"groups", 2}})}, "must divide its 3 channels"},
      {{residual({conv(4, 1)})}, "its body gives 4x6x5 but its shortcut gives 3x6x5"},
      {{residual({conv(3, 9)})}, "layer 0.body.0 (conv)"},
      {{concat({}, {conv(4, 3)})}, "branch 0 gives 3x6x5 but branch 1 gives 4x4x3"},
      {{layer("concat")}, "it needs 'branches'"},
      {{named("a", conv(3, 1)), named("a", conv(3, 1))}, "also has a tensor 'a.weight'"},
      {{}, "it has no layers"},
      {{named("stem", conv(3, 1)), from({"sten"}, flatten)}, "no earlier layer is called 'sten'; did you mean 'stem'?"},
      {{from({"late"}, flatten), named("late", flatten)}, "no earlier layer is called 'late'"},
      {{named("a", flatten), named("a", flatten), from({"a"}, flatten)}, "'a' could mean 2 earlier layers"},
      {{flatten, named("0", flatten), from({"0"}, flatten)}, "'0' could mean 2 earlier layers"},
      {{named("input", flatten), from({"input"}, flatten)}, "the model's input among them"},
      {{flatten, from({"0", "input"}, flatten)}, "it reads one tensor, but from names 2"},
      {{from({"input"}, layer("add"))}, "two or more earlier layers"},
      {{conv(4, 1), from({"0", "input"}, layer("multiply"))}, "'0' gives 4x6x5 but 'input' gives 3x6x5"},
      {{conv(4, 3), from({"0", "input"}, layer("concat"))}, "'0' gives 4x4x3 but 'input' gives 3x6x5"},
  };
  for (const auto& bad : cases) EXPECT_THAT([&] { network(bad.first); }, refuses(bad.second));
}

TEST(NetworkErrors, CoverFreezingLabelsAndPresets) {
  const Specs specs{named("stem", conv(4, 1)), layer("global_avg_pool")};
  const config::LossSpec cross_entropy, mse{config::LossType::mse};
  EXPECT_THAT([&] { network(specs, {3, 6, 5}, {"sten"}); }, refuses("did you mean 'stem'?"));
  EXPECT_THAT([&] { check_trainable(network(specs, {3, 6, 5}, {"s*"})); }, refuses("nothing to train"));
  EXPECT_THAT([&] { check_labels(network(specs), cross_entropy, {}, 5); }, refuses("4 scores, but the data has 5"));
  EXPECT_THAT([&] { check_labels(network({specs[0]}), cross_entropy, {}, 4); }, refuses("gives 4x6x5 images"));
  EXPECT_THAT([&] { check_labels(network(specs), mse, config::float_target({3}), 0); }, refuses("a target has 3"));
  EXPECT_THAT([&] { check_labels(network(specs), mse, {}, 4); }, refuses("mse needs float targets"));
  EXPECT_THAT(
      [] {
        make_network({.preset = "resnet19"}, {3, 8, 8}, 2);
      },
      refuses("did you mean 'resnet9' or 'resnet18'?"));
  EXPECT_THAT([] { make_network({.preset = "vgg16"}, {3, 28, 28}, 2); }, refuses("vgg16, layer features.30"));
  EXPECT_THAT([&] { network(specs, {1 << 30, 1 << 30, 1 << 30}); }, refuses("the model's input"));
}

TEST(Freezing, MayListALayerWithoutWeightsBesideOthers) {
  const Specs specs{conv(3, 1), layer("relu"), residual({named("inner", conv(3, 1))})};
  EXPECT_EQ(summarize(network(specs, {3, 6, 5}, {"0", "1"})).trainable, 12);
  EXPECT_THAT([&] { network(specs, {3, 6, 5}, {"1"}); }, refuses("'1' matches no layer or tensor with weights"));
  EXPECT_THAT([&] { network(specs, {3, 6, 5}, {"0", "2"}); }, refuses("'2' matches no layer or tensor with weights"));
}

TEST(NetworkErrors, AnyOptionValueGivesAGraphOrAnInputError) {
  const config::OptionValue values[] = {0,         1,         2,   3,     -1,   1 << 15, 1 << 24,
                                        INT64_MAX, INT64_MIN, 0.5, 1e300, true, "same"};
  const std::vector<LayerRules> types = built_in_layer_rules();
  base::Random random(1, base::RandomUse::synthetic);
  int graphs = 0;
  for (int round = 0; round < 3000; ++round) {
    const LayerRules& type = types[random.below(types.size())];
    LayerSpec spec = layer(type.type);
    for (const OptionRule& rule : type.options) {
      if (rule.required || random.below(3) == 0) spec.options[rule.name] = values[random.below(std::size(values))];
    }
    try {
      const ir::Graph graph = training_graph(network({conv(2, 1), spec}), {}, {1 << random.below(31)});
      for (const ir::Value& value : graph.values) ASSERT_GT(value.count, 0);
      ++graphs;
    } catch (const base::InputError&) {
    }
  }
  EXPECT_GT(graphs, 1000);
}

TEST(InitialWeights, HaveEachSchemesSpread) {
  const double he = std::sqrt(2.0 / (16 * 9)), xavier = std::sqrt(2.0 / (80 * 9));
  const std::pair<std::string, double> schemes[] = {
      {"he_normal", he}, {"he_uniform", he}, {"xavier_normal", xavier}, {"xavier_uniform", xavier}, {"zeros", 0}};
  for (const auto& [init, deviation] : schemes) {
    const base::NamedTensors weights = initial_weights(network({conv(64, 3, {{"init", init}})}, {16, 3, 3}), 1);
    double squares = 0, largest = 0;
    for (const double value : weights.at("0.weight").values) {
      squares += value * value;
      largest = std::max(largest, std::abs(value));
    }
    EXPECT_NEAR(std::sqrt(squares / (64 * 16 * 9)), deviation, 0.03 * deviation) << init;
    EXPECT_EQ(largest > 1.733 * deviation, init.ends_with("normal")) << init;
    EXPECT_THAT(weights.at("0.bias").values, ::testing::Each(0));
  }
}

class Pretrained : public ::testing::Test {
 protected:
  static Network classifier(int filters, int classes) {
    return network({conv(filters, 3), layer("batch_norm"), layer("global_avg_pool"), named("fc", dense(classes))});
  }
  base::NamedTensors load(const Network& model) {
    formats::write_safetensors(folder / "w.safetensors", {stored});
    return formats::initial_weights(model, 2, folder / "w.safetensors",
                                    {[&](base::Severity, std::string_view text) { said += text; }});
  }

  testing::ScratchFolder folder;
  base::NamedTensors stored = initial_weights(classifier(4, 7), 1);
  std::string said;
};

TEST_F(Pretrained, WeightsReplaceThoseOfTheSeed) {
  EXPECT_NE(initial_weights(classifier(4, 7), 2), stored);
  EXPECT_EQ(load(classifier(4, 7)), stored);
  EXPECT_EQ(said, "");
}

TEST_F(Pretrained, ACheckpointGivesItsWeights) {
  formats::Safetensors checkpoint{.metadata = {{"format", "convoy-checkpoint"}}};
  for (const auto& [name, tensor] : stored) {
    checkpoint.tensors["weights/" + name] = tensor;
    checkpoint.tensors["optimizer/momentum/" + name] = {{1}, {0}};
  }
  formats::write_safetensors(folder / "step.safetensors", checkpoint);
  EXPECT_EQ(formats::initial_weights(classifier(4, 7), 2, folder / "step.safetensors", {}), stored);
}

TEST_F(Pretrained, AnotherClassCountResetsOnlyTheHead) {
  const base::NamedTensors fresh = initial_weights(classifier(4, 3), 2);
  for (const auto& [name, tensor] : load(classifier(4, 3))) {
    EXPECT_EQ(tensor, name.starts_with("fc.") ? fresh.at(name) : stored.at(name)) << name;
  }
  EXPECT_THAT(said, HasSubstr("has 7 classes and the model has 3, so the head (fc) is reset"));
}

TEST_F(Pretrained, LoadUnderAnyWrappersPrefix) {
  const base::NamedTensors clean = stored;
  for (const std::string prefix : {"module.", "_orig_mod.", "model.module."}) {
    stored.clear();
    for (const auto& [name, tensor] : clean) stored[prefix + name] = tensor;
    EXPECT_EQ(load(classifier(4, 7)), clean) << prefix;
  }
  EXPECT_EQ(said, "");
}

TEST_F(Pretrained, ABackboneGetsAFreshHead) {
  stored.erase("fc.bias");
  EXPECT_THAT([&] { load(classifier(4, 7)); }, refuses("'fc.bias' [7] is missing"));
  stored.erase("fc.weight");
  const Network deep_head = network({conv(4, 3), layer("batch_norm"), layer("flatten"), dense(5), dense(2)});
  const base::NamedTensors fresh = initial_weights(deep_head, 2);
  for (const auto& [name, tensor] : load(deep_head))
    EXPECT_EQ(tensor, (stored.contains(name) ? stored : fresh).at(name));
  EXPECT_THAT(said, HasSubstr("has no head (3, 4)"));
  std::erase_if(stored, [](const auto& entry) { return entry.first.starts_with("1."); });
  EXPECT_THAT([&] { load(deep_head); }, refuses("'1.weight' [4] is missing"));
}

TEST_F(Pretrained, ColourFiltersAreSummedForGrayImages) {
  stored = {{"0.weight", {{2, 3, 1, 1}, {1, 2, 4, 8, 16, 32}}}, {"0.bias", {{2}, {0, 0}}}};
  EXPECT_EQ(load(network({conv(2, 1)}, {1, 6, 5})).at("0.weight"), (base::HostTensor{{2, 1, 1, 1}, {7, 56}}));
  EXPECT_THAT(said, HasSubstr("the filters of 0 are summed"));
}

TEST(Norms, OverOneValueDrawAWarning) {
  const auto warning = [](const Specs& specs, int batch, int micro_batch, bool synchronised = false) {
    std::string said;
    warn_of_norms_over_one_value(network(specs), batch, micro_batch, synchronised,
                                 {[&](base::Severity, std::string_view text) { said += text; }});
    return said;
  };
  const Specs of_features{layer("flatten"), dense(3), layer("batch_norm")};
  EXPECT_THAT(warning(of_features, 4, 1), HasSubstr("layer 2 (batch_norm)"));
  EXPECT_THAT(warning(of_features, 9, 4), HasSubstr("train.micro_batch"));
  EXPECT_THAT(warning(of_features, 1, 8), HasSubstr("layer 2 (batch_norm)"));
  EXPECT_EQ(warning(of_features, 8, 4), "");
  EXPECT_EQ(warning(of_features, 4, 1, true), "");
  EXPECT_EQ(warning({conv(2, 1), layer("batch_norm")}, 4, 1), "");
  EXPECT_THAT(warning({layer("flatten"), dense(3), layer("group_norm", {{"groups", 3}})}, 8, 8),
              HasSubstr("fewer groups"));
}

TEST_F(Pretrained, AnyOtherMismatchNamesTheTensor) {
  EXPECT_THAT([&] { load(classifier(5, 3)); },
              refuses("'0.weight' is [4, 3, 3, 3] there, but [5, 3, 3, 3] in the model"));
  stored["extra"] = {{1}, {0}};
  EXPECT_THAT([&] { load(classifier(4, 7)); }, refuses("no place for tensor 'extra'"));
  stored.erase("1.running_var");
  EXPECT_THAT([&] { load(classifier(4, 7)); }, refuses("'1.running_var' [4] is missing"));
  stored["fc.weight"].shape = {14, 2};
  EXPECT_THAT([&] { load(classifier(4, 7)); }, refuses("'fc.weight' is [14, 2] there, but [7, 4]"));
  EXPECT_EQ(said, "");
}

}  // namespace
}  // namespace convoy::layers
