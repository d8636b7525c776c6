#pragma once

#include <random>
#include <vector>

// Noisy 28x28 images in ten classes. A bright bar's height in the image tells the class.
struct Bars {
  explicit Bars(int count) {
    std::mt19937 random(1);
    std::uniform_real_distribution<float> noise(0, 0.3F);
    for (int sample = 0; sample < count; ++sample) {
      classes.push_back(sample % 10);
      for (int pixel = 0; pixel < 28 * 28; ++pixel) {
        const bool on_bar = pixel / 28 / 2 == classes.back() + 2;
        pixels.push_back(noise(random) + (on_bar ? 0.7F : 0));
      }
    }
  }

  std::vector<float> pixels;
  std::vector<int> classes;
};
