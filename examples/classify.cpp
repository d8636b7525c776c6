// Trains a small network on images in memory, saves it, and predicts with the saved model.

#include <algorithm>
#include <convoy/convoy.hpp>
#include <iostream>

#include "bars.hpp"

using namespace convoy;

int main() {
  const size_t count = 160;
  const auto [pixels, classes] = Bars(count);

  Tensor images({count, 1, 28, 28}, pixels);
  Tensor labels({count}, classes);

  auto model = Sequential();
  model.add(Conv2D(32, {3, 3}, "relu", {1, 1}, "same"));
  model.add(MaxPool2D({2, 2}));
  model.add(Flatten());
  model.add(Dense(10, "softmax"));
  model.compile("sgd", "cross_entropy");
  model.fit(images, labels, {.epochs = 10, .batch_size = 32});
  model.save("model.safetensors");
  Tensor probabilities = Sequential::load("model.safetensors").predict(images);

  int correct = 0;
  for (size_t sample = 0; sample < count; ++sample) {
    const std::span<const float> row = probabilities.floats().subspan(10 * sample, 10);
    if (std::ranges::max_element(row) - row.begin() == classes[sample]) ++correct;
  }
  std::cout << model.summary() << correct << " of " << count << " correct\n";
}
