#include "tests/api/fixtures.hpp"

namespace convoy::testing {
namespace {

TEST(Monitor, DecidesWhenFitStops) {
  const Toy toy;
  const auto fit = [&](const std::string& monitor) {
    return toy_model().fit(
        toy.images, toy.labels,
        {.epochs = 6, .batch_size = 8, .validation = {toy.images, toy.labels}, .patience = 2, .monitor = monitor});
  };
  const std::vector<EpochReport> epochs = fit("val_macro_f1");
  EXPECT_EQ(epochs.back().validation->macro_f1, 1);
  EXPECT_EQ(epochs.back().validation->balanced_accuracy, 1);
  EXPECT_THAT([&] { fit("val_macro_f"); }, refuses("did you mean 'val_macro_f1'"));

  // With no rate nothing improves, which the training loss shows without validation samples.
  Sequential still = toy_model();
  still.compile(Sgd{.lr = 0});
  EXPECT_EQ(still
                .fit(toy.images, toy.labels,
                     {.epochs = 6, .batch_size = 8, .shuffle = false, .patience = 2, .monitor = "train_loss"})
                .size(),
            3U);
  EXPECT_THAT([&] { still.fit(toy.images, toy.labels, {.monitor = "val_loss"}); }, refuses("needs validation samples"));
}

}  // namespace
}  // namespace convoy::testing
