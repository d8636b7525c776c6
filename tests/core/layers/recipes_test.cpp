#include <gmock/gmock.h>

#include <cmath>

#include "core/base/random.hpp"
#include "core/data/sources/memory.hpp"
#include "core/data/whitening.hpp"
#include "core/layers/model.hpp"
#include "core/plan/optimizer/optimizer_groups.hpp"
#include "tests/support/layer_specs.hpp"
#include "tests/support/refusal.hpp"

namespace convoy::layers {
namespace {

using namespace testing::specs;
using ::testing::ElementsAre;

TEST(Whiten, MakesPatchesUncorrelatedAndIsFoundOnce) {
  // Each image is one patch, and all its values share a term.
  constexpr int samples = 60, size = 8;
  base::Random random(0, base::RandomUse::synthetic);
  std::vector<float> images;
  for (int sample = 0; sample < samples; ++sample) {
    const double shared = random.normal();
    for (int i = 0; i < size; ++i) images.push_back(static_cast<float>(shared + random.uniform()));
  }
  const auto dataset = data::dataset_in_memory({.shape = {2, 2, 2}, .images = images});
  const Network model = network({layer("whiten", {{"kernel", 2}, {"eps", 1e-9}})}, {2, 2, 2});
  base::NamedTensors weights = initial_weights(model, 7);
  ASSERT_TRUE(data::fit_whitening(model, *dataset, {{0, 1}, {2}}, weights));
  EXPECT_FALSE(data::fit_whitening(model, *dataset, {}, weights));
  EXPECT_TRUE(resolve(model).parameters[0].frozen);

  const auto output = [&](int sample, int filter) {
    double sum = 0;
    for (int i = 0; i < size; ++i)
      sum += weights["0.weight"].values[filter * size + i] * (images[sample * size + i] - (i < 4 ? 0 : 1)) / 2;
    return sum;
  };
  for (int first = 0; first < size; ++first) {
    for (int second = 0; second < 2 * size; ++second) {
      double mean = 0;
      for (int sample = 0; sample < samples; ++sample) mean += output(sample, first) * output(sample, second) / samples;
      EXPECT_NEAR(mean, (second == first) - (second == first + size), 1e-4) << first << " " << second;
    }
  }
  EXPECT_THAT([] { network({layer("relu"), layer("whiten", {{"kernel", 2}})}); }, testing::refuses("first layer"));
}

TEST(Dirac, PassesOnEachGroupsChannels) {
  const Options options{{"filters", 6}, {"kernel", std::vector<int64_t>{1, 3}}, {"groups", 2}, {"init", "dirac"}};
  const std::vector<float> values = initial_weights(network({layer("conv", options)}, {4, 3, 3}), 0)["0.weight"].values;
  const auto filter = [&](ptrdiff_t index) {
    return std::vector(values.begin() + 6 * index, values.begin() + 6 * index + 6);
  };
  for (const int group : {0, 3}) {
    EXPECT_THAT(filter(group), ElementsAre(0, 1, 0, 0, 0, 0));
    EXPECT_THAT(filter(group + 1), ElementsAre(0, 0, 0, 0, 1, 0));
    EXPECT_THAT(filter(group + 2), ::testing::Each(::testing::Ne(0)));
  }
}

TEST(BatchNorm, WithoutAScaleTrainsOnlyItsBias) {
  std::vector<bool> frozen;
  for (const ir::Parameter& parameter : resolve(network({layer("batch_norm", {{"scale", false}})})).parameters)
    frozen.push_back(parameter.frozen);
  EXPECT_THAT(frozen, ElementsAre(true, false, false, false));
}

TEST(DropRates, ReplaceAPresetsOwnAndKeepItsTensorsNames) {
  for (const char* preset : {"resnet9", "efficientnet_b0", "vit_small_patch16_224"}) {
    const Network dropping = make_network({.preset = preset, .dropout = 0.3, .drop_path = 0.4}, {3, 32, 32}, 10);
    EXPECT_EQ(resolve(dropping).parameter_names,
              resolve(make_network({.preset = preset}, {3, 32, 32}, 10)).parameter_names);
    std::vector<double> rates;
    for (const LayerSpec& spec : dropping.layers) {
      if (spec.type == "residual") rates.push_back(std::get<double>(spec.lists[0].second.back().options.at("rate")));
    }
    EXPECT_EQ(rates.front(), 0);
    EXPECT_DOUBLE_EQ(rates.back(), 0.4);
    EXPECT_EQ(std::get<double>(dropping.layers.end()[-2].options.at("rate")), 0.3);
  }
  EXPECT_THAT(
      [] {
        make_network({.preset = "vgg16", .drop_path = 0.1}, {3, 32, 32}, 2);
      },
      testing::refuses("no residual blocks"));
}

TEST(LayerDecay, CountsATransformersBlocks) {
  for (const auto& [preset, first, middle] :
       {std::array{"vit_small_patch16_224", "pos_embed", "blocks.10.mlp.fc2.bias"},
        {"vit_b_16", "encoder.pos_embedding", "encoder.layers.encoder_layer_10.mlp.0.weight"}}) {
    const Model model = resolve(make_network({.preset = preset}, {3, 32, 32}, 10));
    const plan::TensorOptimizers tensors = plan::tensor_optimizers({.layer_decay = 0.5}, model.parameters);
    EXPECT_EQ(tensors.at(first).rule.lr_factor, std::pow(0.5, 13));
    EXPECT_EQ(tensors.at(middle).rule.lr_factor, 0.25);
    EXPECT_EQ(tensors.at(model.parameters.back().name).rule.lr_factor, 1);
  }
}

}  // namespace
}  // namespace convoy::layers
