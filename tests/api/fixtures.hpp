#pragma once

#include <gmock/gmock.h>

#include <convoy/convoy.hpp>

#include "core/base/random.hpp"
#include "tests/support/refusal.hpp"

namespace convoy::testing {

static_assert(std::is_base_of_v<std::invalid_argument, base::InputError>, "what the API promises to throw");

inline std::vector<float> values_of(const Tensor& tensor) { return {tensor.floats().begin(), tensor.floats().end()}; }

inline std::map<std::string, std::vector<float>> values_of(const Weights& weights) {
  std::map<std::string, std::vector<float>> values;
  for (const auto& [name, tensor] : weights) values[name] = values_of(tensor);
  return values;
}

// Twenty 2x4x3 images in three classes. An image is brighter at its class's place.
struct Toy {
  Toy() {
    base::Random random(1, base::RandomUse::synthetic);
    for (int sample = 0; sample < 20; ++sample) {
      labels.ints()[sample] = sample % 3;
      for (int i = 0; i < 24; ++i) {
        images.floats()[24 * sample + i] = static_cast<float>(random.uniform() + (i / 8 == sample % 3 ? 1 : 0));
      }
    }
  }

  Tensor images{{20, 2, 4, 3}, std::vector<float>(20 * 24)};
  Tensor labels{{20}, std::vector<int>(20)};
};

// One model and one micro-batch for most tests, so that they share built kernels.
inline ModelOptions toy_options() { return {.seed = 5, .micro_batch = 8, .precision = "fp32"}; }

inline Sequential toy_model(const ModelOptions& options = toy_options()) {
  Sequential model(options);
  model.add(Conv2D(4, 3, "relu", 1, "same").named("stem")).add(Flatten()).add(Dense(3));
  model.compile(Sgd{.lr = 0.05, .momentum = 0.9});
  return model;
}

}  // namespace convoy::testing
