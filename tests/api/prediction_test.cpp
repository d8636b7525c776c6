// Predictions keep plans and packed weights from one call to the next.

#include "tests/api/fixtures.hpp"

namespace convoy::testing {
namespace {

class Predictions : public ::testing::Test, protected Toy {
 protected:
  static Sequential model_with_norm() {
    Sequential made(toy_options());
    made.add(Conv2D(4, 3, "relu", 1, "same")).add(Conv2D(4, 1)).add(BatchNorm()).add(Flatten()).add(Dense(3));
    made.compile(Sgd{.lr = 0.05});
    made.build({2, 4, 3});
    return made;
  }

  Tensor first(size_t samples) const {
    const std::span<const float> pixels = images.floats().first(24 * samples);
    return {{samples, 2, 4, 3}, std::vector<float>(pixels.begin(), pixels.end())};
  }

  // Beside a model that has never had other weights, on plans of two sizes.
  void expect_new_answers() {
    Sequential fresh = model_with_norm();
    fresh.set_weights(model.weights());
    for (const size_t samples : {1, 3})
      EXPECT_EQ(values_of(model.predict(first(samples))), values_of(fresh.predict(first(samples))));
    const std::vector<float> answer = values_of(model.predict(first(1)));
    EXPECT_NE(answer, std::exchange(last_answer, answer));
  }

  Sequential model = model_with_norm();
  std::vector<float> last_answer;
};

TEST_F(Predictions, FollowEveryChangeOfTheWeights) {
  expect_new_answers();
  model.train_on_batch(images, labels);
  expect_new_answers();
  model.compute_gradients(images, labels);
  model.predict(first(1));
  model.apply_gradients();
  expect_new_answers();
  model.set_weights({{"2.running_mean", Tensor({4}, std::vector<float>{1, 2, 3, 4})}});
  expect_new_answers();
  model.fit(images, labels, {.epochs = 1, .batch_size = 4, .validation = {images, labels}});
  expect_new_answers();
}

TEST_F(Predictions, AgreeInCallsOfAnySize) {
  const std::vector<float> all = values_of(model.predict(images));
  for (const size_t samples : {1, 2, 7, 1, 3, 20, 2}) {
    EXPECT_THAT(values_of(model.predict(first(samples))),
                ::testing::Pointwise(::testing::FloatNear(1e-5F), std::vector(all.begin(), all.begin() + 3 * samples)));
  }
}

}  // namespace
}  // namespace convoy::testing
