#include "core/formats/model_file.hpp"
#include "tests/api/fixtures.hpp"
#include "tests/support/folders.hpp"

namespace convoy::testing {
namespace {

using ::testing::ElementsAre;

// Each pixel's sum of squares over the channels, times an option.
CustomLayer energy_layer(const std::string& type, const std::string& slope) {
  return {.type = type,
          .source = R"(
            real forward(long i, global const real* x) {
              real sum = 0;
              for (int c = 0; c < INPUT_CHANNELS; ++c) sum += x[i * INPUT_CHANNELS + c] * x[i * INPUT_CHANNELS + c];
              return GAIN * sum;
            }
            real backward(long i, global const real* x, global const real* dy) {
              return )" +
                    slope + " * dy[i / INPUT_CHANNELS]; }",
          .options = {{"gain", 1}},
          .output_shape = [](const Shape& input, const CustomLayer::Options&) { return Shape(1, input[1], input[2]); }};
}

TEST(CustomLayers, ComputeInEitherPrecisionAndAreSavedByName) {
  register_layer(energy_layer("energy", "2 * GAIN * x[i]"));
  const ScratchFolder folder;
  Sequential model;
  model.add(Layer("energy", {{"gain", 0.5}})).build({2, 1, 2});
  model.save(folder / "m");
  const Tensor image({1, 2, 1, 2}, {1.0F, 2.0F, 3.0F, 4.0F});
  for (const char* precision : {"fp32", "bf16", "fp16"}) {
    const Tensor result = Sequential::load(folder / "m", {.precision = precision}).predict(image);
    EXPECT_EQ(result.shape(), Shape(1, 1, 1, 2));
    EXPECT_THAT(values_of(result), ElementsAre(5, 10));
  }
  formats::ModelFile file = formats::read_model(folder / "m");
  file.layers[0].type = "someone_elses";
  formats::write_model(folder / "m", file);
  EXPECT_THAT([&] { Sequential::load(folder / "m"); }, refuses("no layer 'someone_elses' is built in or registered"));
}

TEST(CustomLayers, AWrongBackwardFailsTheGradientCheck) {
  const auto verdicts = [](const std::string& type, const std::string& slope) {
    register_layer(energy_layer(type, slope));
    Sequential model;
    model.add(Conv2D(2, 1, {.bias = false})).add(Layer(type, {{"gain", 0.1}})).add(Flatten()).build({2, 1, 2});
    return model.check_gradients().at(0).passed;
  };
  EXPECT_TRUE(verdicts("right", "2 * GAIN * x[i]"));
  EXPECT_FALSE(verdicts("wrong", "GAIN * x[i]"));
}

TEST(CustomLayers, MayMakeImagesOfFeaturesInABranch) {
  register_layer(
      {.type = "unflatten", .output_shape = [](const Shape&, const CustomLayer::Options&) { return Shape(1, 2, 2); }});
  Sequential model;
  model.add(Dense(4)).add(Concat({{Layer("unflatten")}, {Layer("unflatten")}})).build({3});
  EXPECT_THAT(model.summary(), ::testing::ContainsRegex("concat +2x2x2\n"));
}

TEST(CustomLayers, MistakesAreNamed) {
  EXPECT_THAT([] { register_layer({.type = "conv"}); }, refuses("'conv' is a built-in layer"));
  EXPECT_THAT([] { register_layer({.type = "a", .options = {{"two words", 1}}}); }, refuses("'two words'"));
  EXPECT_THAT([] { register_layer({.type = "a", .options = {{"output_size", 1}}}); }, refuses("Convoy uses that name"));
  const auto shapeless = [](const Shape&, const CustomLayer::Options&) {
    return std::vector<CustomLayer::Weight>{{"gain"}};
  };
  register_layer({.type = "shapeless", .weights = shapeless});
  EXPECT_THAT([] { Sequential().add(Layer("shapeless")).build({1}); }, refuses("its weight 'gain' has no shape"));
  register_layer({.type = "broken", .source = "real forward(long i, global const real* x) { return misspelt; }"});
  EXPECT_THAT([] { register_layer({.type = "broken"}); }, refuses("registered already"));
  EXPECT_THAT(
      [] {
        Sequential().add(Layer("broken", {{"gain", 1}})).build({1});
      },
      refuses("there is no option 'gain'"));
  EXPECT_THAT(
      [] {
        Sequential().add(Layer("broken")).predict(Tensor({1, 1}, {1.0F}));
      },
      ::testing::ThrowsMessage<std::runtime_error>(::testing::HasSubstr("misspelt")));
}

}  // namespace
}  // namespace convoy::testing
