#include "core/base/files.hpp"
#include "core/data/images/image.hpp"
#include "tests/api/fixtures.hpp"
#include "tests/support/folders.hpp"

namespace convoy::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::FloatNear;
using ::testing::Pointwise;

TEST(Recipes, AGroupWaitsForItsEpochAndTheAverageIsWhatTheModelGives) {
  const Toy toy;
  ModelOptions averaging = toy_options();
  averaging.ema = 0.75;
  Sequential plain = toy_model(), averaged = toy_model(averaging);
  plain.build({2, 4, 3});
  const auto start = values_of(plain.weights());
  for (Sequential* model : {&plain, &averaged}) {
    model->compile(Lamb{.lr = 0.1, .groups = {{.match = {"stem"}, .type = "lars", .start_epoch = 2}}});
    model->fit(toy.images, toy.labels, {.batch_size = 20});
    EXPECT_EQ(values_of(model->weights()).at("stem.weight"), start.at("stem.weight"));
  }
  std::vector<float> expected = values_of(plain.weights().at("2.weight"));
  EXPECT_NE(expected, start.at("2.weight"));
  for (size_t i = 0; i < expected.size(); ++i) expected[i] = 0.25F * expected[i] + 0.75F * start.at("2.weight")[i];
  EXPECT_THAT(values_of(averaged.weights().at("2.weight")), Pointwise(FloatNear(1e-6), expected));
  plain.train_on_batch(toy.images, toy.labels);
  EXPECT_NE(values_of(plain.weights()).at("stem.weight"), start.at("stem.weight"));

  EXPECT_THAT([&] { plain.compile(Sgd{.groups = {{{"steam"}}}}); }, refuses("did you mean 'stem'?"));
  EXPECT_THAT([&] { plain.compile(Sgd{.groups = {{.match = {"stem"}, .momentum = 1}}}); }, refuses("momentum must be"));
}

TEST(Recipes, ACustomLossGivesWhatTheSameBuiltInOneDoes) {
  const Toy toy;
  Sequential built_in = toy_model(), custom = toy_model();
  custom.compile("sgd", CustomLoss{R"(
    real loss(global const real* y, global const real* target, global real* dy) {
      real sum = 0, own = 0;
      for (int i = 0; i < OUTPUTS; ++i) sum += exp(y[i]), own += target[i] * y[i];
      for (int i = 0; i < OUTPUTS; ++i) dy[i] = 2 * (exp(y[i]) / sum - target[i]);
      return 2 * (log(sum) - own);
    })"});
  EXPECT_NEAR(custom.compute_gradients(toy.images, toy.labels).loss,
              2 * built_in.compute_gradients(toy.images, toy.labels).loss, 1e-5);
  std::vector<float> doubled = values_of(built_in.gradients().at("stem.weight"));
  for (float& value : doubled) value *= 2;
  EXPECT_THAT(values_of(custom.gradients().at("stem.weight")), Pointwise(FloatNear(1e-5), doubled));
}

TEST(Recipes, ImagesAreFittedAsTheSavedModelSays) {
  const ScratchFolder folder;
  Sequential made;
  made.add(Flatten()).build({3, 1, 2});
  made.resize(1);
  made.set_class_names({"a", "b", "c", "d", "e", "f"});
  EXPECT_THAT([&] { made.set_class_names({"a"}); }, refuses("the model has 6 classes"));
  made.save(folder / "m");
  Sequential model = Sequential::load(folder / "m", {.precision = "fp32"});
  EXPECT_EQ(model.class_names().back(), "f");

  const std::vector<uint8_t> gray{0, 51, 255, 0};
  const data::Image image = data::Image::allocate(1, 4, 1, 1);
  std::ranges::copy(gray, image.row(0));
  base::write_atomically(folder / "a.png", encode_png(image));
  const auto middle = ElementsAre(0.2F, 1, 0.2F, 1, 0.2F, 1);
  EXPECT_THAT(values_of(model.preprocess({{gray, 1, 4, 1}})), middle);
  EXPECT_THAT(values_of(model.predict_images({folder / "a.png"})), middle);
  EXPECT_THAT([&] { model.preprocess({{gray, 2, 4, 1}}); }, refuses("image 0 has 4 bytes"));
  EXPECT_THAT([&] { model.predict_images({"absent.png"}); }, refuses("absent.png"));
}

TEST(Recipes, AnExportedModelComesBackWithItsWeights) {
  const ScratchFolder folder;
  Sequential model = toy_model();
  model.build({2, 4, 3});
  model.export_onnx(folder / "m.onnx");
  Sequential imported = Sequential::from_onnx(folder / "m.onnx");
  imported.build({2, 4, 3});
  EXPECT_EQ(values_of(imported.weights()), values_of(model.weights()));
}

}  // namespace
}  // namespace convoy::testing
