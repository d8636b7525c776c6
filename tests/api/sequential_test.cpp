#include <malloc.h>

#include <cmath>
#include <filesystem>
#include <future>

#include "core/runtime/discovery.hpp"
#include "tests/api/fixtures.hpp"
#include "tests/support/device.hpp"
#include "tests/support/folders.hpp"

namespace convoy::testing {
namespace {

using ::testing::FloatNear;
using ::testing::HasSubstr;
using ::testing::Pointwise;

class ToyDataset : public Dataset {
 public:
  int64_t size() const override { return 20; }
  Shape image_shape() const override { return {2, 4, 3}; }
  int label(int64_t index) const override { return toy_.labels.ints()[index]; }
  void read_image(int64_t index, std::span<float> pixels) const override {
    if (index == failing_index) throw std::runtime_error("the disk is gone");
    std::ranges::copy(toy_.images.floats().subspan(24 * index, 24), pixels.begin());
  }

  int64_t failing_index = -1;

 private:
  Toy toy_;
};

class Model : public ::testing::Test, protected Toy {
 protected:
  Sequential model = toy_model();
  ScratchFolder folder;
};

TEST_F(Model, LearnsAndComesBackFromItsFile) {
  model.normalize({0.5, 1}, {2});
  const auto history = model.fit(images, labels, {.epochs = 12, .batch_size = 8, .validation = {images, labels}});
  ASSERT_EQ(history.size(), 12);
  EXPECT_EQ(history.back().validation->accuracy, 1);
  EXPECT_EQ(model.evaluate(images, labels).loss, history.back().validation->loss);
  model.save(folder / "m.safetensors");
  const Tensor outputs = Sequential::load(folder / "m.safetensors", toy_options()).predict(images);
  EXPECT_EQ(outputs.shape(), Shape(20, 3));
  EXPECT_EQ(Sequential::load(folder / "m.safetensors").input_shape(), Shape(2, 4, 3));
  EXPECT_EQ(values_of(outputs), values_of(model.predict(images)));
}

TEST_F(Model, TrainsAlikeFromADatasetAndFromTensorsOnADevice) {
  model.fit(ToyDataset(), {.epochs = 2, .batch_size = 8});
  Sequential other = toy_model();
  other.fit(images.to_device(Device(0)), labels.to_device(Device(0)), {.epochs = 2, .batch_size = 8});
  EXPECT_EQ(values_of(model.weights()), values_of(other.weights()));
}

TEST_F(Model, AHandWrittenLoopMatchesFit) {
  model.fit(images, labels, {.epochs = 3, .batch_size = 20, .shuffle = false});
  Sequential other = toy_model();
  for (int step = 0; step < 3; ++step) other.train_on_batch(images, labels);
  EXPECT_EQ(values_of(model.weights()), values_of(other.weights()));
}

TEST_F(Model, GradientsAreWhatAStepApplies) {
  const BatchResult result = model.compute_gradients(images, labels);
  EXPECT_NEAR(result.loss, model.evaluate(images, labels).loss, 1e-5);
  EXPECT_THAT(values_of(result.outputs), Pointwise(FloatNear(1e-5), values_of(model.predict(images))));
  auto expected = values_of(model.weights());
  for (const auto& [name, gradient] : values_of(model.gradients())) {
    for (size_t i = 0; i < gradient.size(); ++i) expected.at(name)[i] -= 0.5F * gradient[i];
  }
  model.apply_gradients(0.5);
  for (const auto& [name, values] : values_of(model.weights()))
    EXPECT_THAT(values, Pointwise(FloatNear(1e-6), expected[name]));
  EXPECT_THAT([&] { model.apply_gradients(); }, refuses("call compute_gradients first"));
}

TEST_F(Model, GradientsInFp16CarryNoLossScale) {
  ModelOptions options = toy_options();
  options.precision = "fp16";
  Sequential rounded = toy_model(options);
  model.compute_gradients(images, labels);
  rounded.compute_gradients(images, labels);
  for (const auto& [name, gradient] : values_of(rounded.gradients()))
    EXPECT_THAT(gradient, Pointwise(FloatNear(2e-3), values_of(model.gradients().at(name)))) << name;
}

TEST_F(Model, PredictsFromNewWeightsAndChangedImages) {
  const std::vector<float> before = values_of(model.predict(images));
  images.floats()[30] += 5;
  EXPECT_NE(values_of(model.predict(images)), before);
  model.set_weights(
      {{"2.weight", Tensor({3, 48}, std::vector<float>(144))}, {"2.bias", Tensor({3}, {1.0F, 2.0F, 3.0F})}});
  EXPECT_THAT(values_of(model.predict(Tensor({1, 2, 4, 3}, std::vector<float>(24, 1)))),
              ::testing::ElementsAre(1, 2, 3));
}

TEST_F(Model, CallsInTurnSeeOnlyTheirOwnSamples) {
  const auto part = [&](int first, int count) {
    const auto pixels = images.floats().subspan(24 * first, 24 * count);
    const auto classes = labels.ints().subspan(first, count);
    return std::pair(Tensor({count, 2, 4, 3}, std::vector(pixels.begin(), pixels.end())),
                     Tensor({count}, std::vector(classes.begin(), classes.end())));
  };
  const std::vector<float> all = values_of(model.predict(images));
  for (const auto& [first, count] : {std::pair{0, 3}, {2, 18}, {19, 1}, {5, 8}}) {
    const auto [some_images, some_labels] = part(first, count);
    const std::vector<float> expected(&all[3 * first], all.data() + 3 * (first + count));
    EXPECT_EQ(values_of(model.predict(some_images)), expected);
    const BatchResult result = model.compute_gradients(some_images, some_labels);
    EXPECT_THAT(values_of(result.outputs), Pointwise(FloatNear(1e-5), expected));
    EXPECT_NEAR(result.loss, model.evaluate(some_images, some_labels).loss, 1e-5);
  }
}

TEST_F(Model, PredictsAfterABatchSizeFarAboveItsSamples) {
  Sequential unbounded = toy_model({.precision = "fp32"});
  unbounded.fit(images, labels, {.batch_size = 2'000'000'000});
  EXPECT_EQ(unbounded.predict(images).shape(), Shape(20, 3));
}

TEST_F(Model, ReportsNormsAndNamesTheLayerOfANaN) {
  ModelOptions options = toy_options();
  options.debug = options.log_norms = true;
  model = toy_model(options);
  model.compute_gradients(images, labels);
  double squares = 0;
  for (const auto& [name, gradient] : values_of(model.gradients())) {
    for (const float value : gradient) squares += name.starts_with("stem.") ? value * value : 0;
  }
  StepReport last;
  model.fit(images, labels, {.batch_size = 20, .on_step = [&](const StepReport& report) { last = report; }});
  EXPECT_NEAR(last.gradient_norms.at("stem"), std::sqrt(squares), 1e-5);
  EXPECT_GT(last.activation_norms.at("stem"), 0);

  model.set_weights({{"2.bias", Tensor({3}, {0.0F, NAN, 0.0F})}});
  EXPECT_THAT([&] { model.fit(images, labels, {.batch_size = 20}); },
              ::testing::ThrowsMessage<std::runtime_error>(HasSubstr("layer 2 is the first to produce a NaN")));
}

TEST_F(Model, ACallbackStopsTrainingAndTheNextFitStartsAnew) {
  const auto stop_at_two = [&](const EpochReport& report) {
    if (report.epoch == 2) model.stop_training();
    EXPECT_THAT([&] { model.predict(images); }, refuses("a callback of fit cannot call it"));
    EXPECT_EQ(model.weights().size(), 4);
  };
  EXPECT_EQ(model.fit(images, labels, {.epochs = 1000, .batch_size = 8, .on_epoch = stop_at_two}).size(), 2);
  std::vector<int64_t> steps;
  model.fit(images, labels,
            {.batch_size = 8, .on_step = [&](const StepReport& report) { steps.push_back(report.step); }});
  EXPECT_THAT(steps, ::testing::ElementsAre(1, 2, 3));
}

TEST_F(Model, EachFitHasAnOrderOfItsOwn) {
  model.compile(Sgd{.lr = 0, .momentum = 0.9});
  std::vector<double> losses;
  const FitOptions options{.batch_size = 8, .on_step = [&](const StepReport& step) { losses.push_back(step.loss); }};
  model.fit(images, labels, options);
  model.fit(images, labels, options);
  EXPECT_NE(losses.at(0), losses.at(3));
}

TEST_F(Model, SurvivesWhatCallbacksAndDatasetsThrow) {
  const auto fail = [](const StepReport&) { throw std::out_of_range("mine"); };
  EXPECT_THROW(model.fit(images, labels, {.batch_size = 8, .on_step = fail}), std::out_of_range);
  ToyDataset dataset;
  dataset.failing_index = 11;
  EXPECT_THAT([&] { model.fit(dataset, {.batch_size = 8}); },
              ::testing::ThrowsMessage<std::exception>(HasSubstr("the disk is gone")));
  EXPECT_TRUE(std::isfinite(model.fit(images, labels, {.batch_size = 8}).at(0).train_loss));
}

TEST_F(Model, FineTunesWithANewHeadAndAFrozenStem) {
  model.build({2, 4, 3});
  model.save(folder / "m.safetensors");
  std::string said;
  ModelOptions options = toy_options();
  options.seed = 6;
  options.log = [&](Severity, std::string_view text) { said += text; };
  Sequential tuned(options);
  tuned.add(Conv2D(4, 3, "relu", 1, "same").named("stem")).add(Flatten()).add(Dense(4)).build({2, 4, 3});
  tuned.load_weights(folder / "m.safetensors");
  EXPECT_THAT(said, HasSubstr("the head (2) is reset"));
  tuned.freeze({"stem"});
  tuned.compile("adam");
  const auto before = values_of(tuned.weights());
  tuned.fit(images, labels, {.batch_size = 8});
  EXPECT_EQ(values_of(tuned.weights()).at("stem.weight"), values_of(model.weights()).at("stem.weight"));
  EXPECT_NE(values_of(tuned.weights()).at("2.weight"), before.at("2.weight"));
}

TEST_F(Model, SeveralTrainAtOnceOnTheirOwnThreads) {
  const auto train = [&] {
    Sequential own = toy_model();
    own.fit(images, labels, {.epochs = 3, .batch_size = 8});
    return values_of(own.weights());
  };
  auto other = std::async(std::launch::async, train);
  const auto mine = train();
  EXPECT_EQ(mine, other.get());
}

TEST_F(Model, TakesNamesInAnyLetterCase) { EXPECT_NO_THROW(model.compile("AdamW", "MSE")); }

TEST_F(Model, SaysHowItWasMisused) {
  EXPECT_THAT([&] { model.summary(); }, refuses("call build"));
  EXPECT_THAT([&] { model.compile("sdg"); }, refuses("did you mean 'sgd'?"));
  EXPECT_THAT([&] { model.compile(Adam{.lr = NAN}); }, refuses("lr must be at least 0"));
  EXPECT_THAT([&] { Sequential().add(Flatten()).fit(images, labels); }, refuses("call compile first"));
  EXPECT_THAT([&] { Sequential().add(MaxPool2D(5)).predict(images); }, refuses("layer 0 (max_pool): a 5x5 window"));
  EXPECT_THAT([&] { model.fit(images, labels, {.batch_size = 0}); }, refuses("batch_size must be at least 1"));
  EXPECT_THAT([&] { model.fit(images, labels, {.schedule = {.milestones = {2}}}); }, refuses("the schedule 'step'"));
  EXPECT_THAT([&] { model.fit(images, Tensor({2}, {0, 1})); }, refuses("20 images need ints [20]"));
  EXPECT_THAT([&] { model.fit(labels, images); }, refuses("must be floats [N, C, H, W]"));
  EXPECT_THAT([&] { model.fit(images, images); }, refuses("use mse"));
  EXPECT_THAT([&] { model.predict(Tensor({1, 2}, {1.0F, 2.0F})); }, refuses("the model was built for 2x4x3"));
  EXPECT_THAT([&] { model.predict(Tensor({0, 2, 4, 3}, std::vector<float>())); }, refuses("holds no samples"));
  EXPECT_THAT([&] { model.add(Flatten()); }, refuses("built already"));
  EXPECT_THAT([&] { model.normalize({1, 2, 3}, {}); }, refuses("3 values do not suit 2 channels"));
  EXPECT_THAT([&] { model.set_weights({{"2.bias", Tensor({1}, {1.0F})}}); }, refuses("'2.bias' is [1] there, but [3]"));
  labels.ints()[4] = 3;
  EXPECT_THAT([&] { model.fit(images, labels); }, refuses("images[4]: the label 3 is out of range"));
}

TEST(LayerFunctions, PassOnTheirOptions) {
  Sequential model;
  model.add(Conv2D(4, {1, 3}, {.stride = {1, 2}, .padding = {0, 2}, .dilation = 2, .groups = 2, .bias = false}));
  model.add(Concat({{MaxPool2D({3, 3}, {2, 2}, 1)}, {AvgPool2D({2, 2}), GroupNorm(2)}}));
  model.add(Residual({Activation("gelu")}, {Conv2D(8, 1)})).add(GlobalAvgPool2D()).add(Dense(2, {.bias = false}));
  model.build({2, 8, 12});
  EXPECT_THAT(model.summary(), ::testing::ContainsRegex("concat +8x4x3\n"));
  EXPECT_THAT(model.summary(), HasSubstr("\n108 parameters"));
  Sequential preset = Sequential::preset("resnet18", 1000);
  preset.freeze({"layer5"});
  EXPECT_THAT([&] { preset.build({3, 8, 8}); }, refuses("'layer5' matches no layer"));
}

TEST(LayerFunctions, MeanWhatTheirBracesSay) {
  Sequential model;
  model.add(MaxPool2D({3, 3}, {1, 1})).add(Residual({Residual({Conv2D(1, 1)})}));
  model.add(Concat({{Concat({{}, {Conv2D(1, 1)}})}})).build({1, 5, 4});
  EXPECT_THAT(model.summary(), ::testing::ContainsRegex("max_pool +1x3x2\n"));
  EXPECT_TRUE(model.weights().contains("1.body.0.body.0.weight"));
  EXPECT_TRUE(model.weights().contains("2.branches.0.0.branches.1.0.weight"));
}

// NOLINTBEGIN(bugprone-use-after-move, performance-move-const-arg)
TEST(Lifetime, WhatWasMovedFromIsSafeToUse) {
  Layer layer = Dense(2);
  Device device(0);
  Tensor tensor({1}, {7});
  Sequential model;
  const std::tuple taken(std::move(layer), std::move(device), std::move(tensor), std::move(model));
  EXPECT_NO_THROW(Sequential().add(layer).build({3}));
  EXPECT_EQ(Tensor({2}, {1, 2}).to_device(device).size(), 2);
  EXPECT_EQ(tensor.size(), std::ssize(tensor.ints()));
  EXPECT_THAT([&] { model.add(layer); }, refuses("moved from"));
}
// NOLINTEND(bugprone-use-after-move, performance-move-const-arg)

size_t entries_in(const char* folder) { return std::distance(std::filesystem::directory_iterator(folder), {}); }

// Under AddressSanitizer mallinfo2 reports nothing, and its own leak check takes over.
void expect_no_growth_in_200_rounds(const std::function<void()>& round) {
  const auto heap_bytes = [] { return mallinfo2().uordblks + mallinfo2().hblkhd; };
  for (int count = 0; count < 3; ++count) round();
  const size_t heap = heap_bytes(), threads = entries_in("/proc/self/task"), files = entries_in("/proc/self/fd");
  for (int count = 0; count < 200; ++count) round();
  EXPECT_LT(heap_bytes(), heap + 200 * 1024);
  EXPECT_LE(entries_in("/proc/self/task"), threads + 1);  // a joined thread can stay listed for a moment
  EXPECT_EQ(entries_in("/proc/self/fd"), files);
}

TEST(Lifetime, ModelsLeaveNothingBehind) {
  if (runtime::find_devices().front().abilities.platform == "Intel(R) OpenCL") {
    GTEST_SKIP() << "Intel's CPU runtime keeps 2.7 KB for each thread that has written to a buffer";
  }
  const Device keeps_the_built_programs(0);
  const Toy toy;
  expect_no_growth_in_200_rounds([&] {
    Sequential model = toy_model();
    model.fit(toy.images, toy.labels, {.batch_size = 20});
    model.predict(toy.images);
  });
}

TEST(Lifetime, DevicesLeaveNothingBehind) {
  expect_no_growth_in_200_rounds([] { Toy().images.to_device(Device(0)); });
}

TEST(Memory, IsCheckedForPredictionsAfterAFit) {
  const ScopedVariable small("CONVOY_TEST_DEVICE",
                             extended_variable("CONVOY_TEST_DEVICE", ',', "global_bytes=1000000"));
  const Toy toy;
  Sequential model = toy_model({.precision = "fp32"});
  model.fit(toy.images, toy.labels, {.batch_size = 20000});
  const Tensor many({20000, 2, 4, 3}, std::vector<float>(20000 * 24));
  EXPECT_THAT([&] { model.predict(many); },
              ::testing::ThrowsMessage<std::invalid_argument>(::testing::HasSubstr("would fit")));
  EXPECT_EQ(model.predict(toy.images).floats().size(), 20U * 3);
}

}  // namespace
}  // namespace convoy::testing
