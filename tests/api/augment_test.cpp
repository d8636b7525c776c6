#include "tests/api/fixtures.hpp"

namespace convoy::testing {
namespace {

// `axes` has 1 for columns and 2 for rows. The images are 2x3.
std::vector<float> mirror_of(std::span<const float> planes, int axes) {
  std::vector<float> result;
  for (size_t i = 0; i < planes.size(); ++i) {
    result.push_back(planes[i / 6 * 6 + (axes & 2 ? 1 - i / 3 % 2 : i / 3 % 2) * 3 + (axes & 1 ? 2 - i % 3 : i % 3)]);
  }
  return result;
}

TEST(TestFlips, AverageTheOutputsOfMirrorImagesMirroredBack) {
  const auto model_with = [](const std::string& flips) {
    Sequential model({.precision = "fp32", .test_flips = flips});
    model.add(Conv2D(2, 3, {.padding = 1})).add(BatchNorm());
    return model;
  };
  const std::vector<float> pixels{1, 5, 2, 0, -3, 4, 2, 2, -1, 7, 0, 3};
  const Shape shape(1, 2, 2, 3);
  Sequential plain = model_with("none");
  for (const auto& [flips, all_axes] :
       std::map<std::string, std::vector<int>>{{"horizontal", {0, 1}}, {"vertical", {0, 2}}, {"both", {0, 1, 2, 3}}}) {
    std::vector<float> mean(12);
    for (const int axes : all_axes) {
      const Tensor outputs = plain.predict(Tensor(shape, mirror_of(pixels, axes)));
      const std::vector<float> back = mirror_of(outputs.floats(), axes);
      for (int i = 0; i < 12; ++i) mean[i] += back[i] / static_cast<float>(all_axes.size());
    }
    const Tensor averaged = model_with(flips).predict(Tensor(shape, pixels));
    for (int i = 0; i < 12; ++i) EXPECT_NEAR(averaged.floats()[i], mean[i], 1e-5) << flips;
  }
}

TEST(AugmentSteps, TakeAConfigsOptionsAndLimits) {
  const Tensor images({3, 1, 2, 3}, std::vector<float>(18, 1)), labels({3}, {0, 0, 1});
  Sequential model({.precision = "fp32"});
  model.add(Flatten()).add(Dense(2));
  model.compile(Sgd{.lr = 0});
  const auto loss_with = [&](const AugmentStep& step) {
    return model.fit(images, labels, {.augment = {.steps = {step}}, .sampling = "balanced"})[0].train_loss;
  };
  EXPECT_NE(loss_with({"random_affine", {{"scale", {0.1, 0.2}}, {"degrees", 10}, {"interpolation", "nearest"}}}),
            loss_with({"random_affine"}));
  const auto refusal = [&](const AugmentStep& step) { return refusal_of([&] { loss_with(step); }); };
  EXPECT_THAT(refusal({"flip", {{"alternate", true}, {"p", 0.2}}}), ::testing::HasSubstr("takes no other p"));
  EXPECT_THAT(refusal({"random_rotation", {{"degrees", {20, 10}}}}),
              ::testing::HasSubstr("fit: augment: random_rotation.degrees: needs a number from 0 up, or [low, high]"));
  EXPECT_THAT(refusal({"trivialaugment"}), ::testing::HasSubstr("did you mean 'trivial_augment'?"));
}

}  // namespace
}  // namespace convoy::testing
