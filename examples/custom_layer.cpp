// Adds PReLU, a ReLU that learns each channel's slope below zero, checks its gradients, and trains with it.

#include <convoy/convoy.hpp>
#include <iostream>

#include "bars.hpp"

using namespace convoy;

// Channels come last on the device, so element i belongs to channel i % INPUT_CHANNELS.
constexpr const char* prelu_source = R"(
real forward(long i, global const real* x, global const real* slope) {
  return x[i] > 0 ? x[i] : slope[i % INPUT_CHANNELS] * x[i];
}

real backward(long i, global const real* x, global const real* dy, global const real* slope) {
  return x[i] > 0 ? dy[i] : slope[i % INPUT_CHANNELS] * dy[i];
}

real slope_gradient(long channel, int samples, global const real* x, global const real* dy, global const real* slope) {
  real sum = 0;
  for (long i = channel; i < samples * INPUT_SIZE; i += INPUT_CHANNELS) sum += x[i] > 0 ? 0 : x[i] * dy[i];
  return sum;
}
)";

std::vector<CustomLayer::Weight> prelu_weights(const Shape& input, const CustomLayer::Options& options) {
  return {{.name = "slope", .shape = {input[0]}, .mean = options.at("first_slope")}};
}

int main() {
  register_layer(
      {.type = "prelu", .source = prelu_source, .options = {{"first_slope", 0.25}}, .weights = prelu_weights});

  Sequential model;
  model.add(Conv2D(4, 4, {.stride = 4}));
  model.add(Layer("prelu", {{"first_slope", 0.1}}));
  model.add(Flatten());
  model.add(Dense(10));
  model.compile(Sgd{.lr = 0.05, .momentum = 0.9}, CrossEntropy{});
  model.build({1, 28, 28});

  for (const GradientCheck& check : model.check_gradients()) {
    std::cout << check.name << ": relative error " << check.relative_error << '\n';
    if (!check.passed) return 1;
  }

  const int count = 160;
  const Bars bars(count);
  const Tensor images({count, 1, 28, 28}, bars.pixels), labels({count}, bars.classes);
  model.fit(images, labels, {.epochs = 10});
  std::cout << "accuracy " << *model.evaluate(images, labels).accuracy << '\n';
}
