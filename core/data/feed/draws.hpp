#pragma once

// What chance decides for one sample at one stage. kernels/data/stages.cl mirrors these types and explains each use.

#include "core/base/random.hpp"
#include "core/data/dataset.hpp"

namespace convoy::data {

struct Region {
  Box box;
  float amount = 0;
  uint32_t noise_key = 0;
};

struct Jitter {
  float brightness, contrast, saturation;
  float mean_gray;  // the device finds it
};

// Pixel (x, y) of the result lies in the source at the products of these rows with (x, y, 1).
struct Warp {
  std::array<float, 3> to_x, to_y;
};

struct Tone {
  enum class Op : int32_t { none, color, sharpness, brightness, contrast, posterize, solarize, autocontrast, equalize };
  Op op;
  float amount;
  uint32_t table;  // the device fills it in
};

union Draw {
  Region region{};
  Jitter jitter;
  Warp warp;
  Tone tone;
};

Box draw_shift(const config::AugmentSpec& spec, base::Random& random);
Box draw_resized_crop(const config::AugmentSpec& spec, base::Random random, int height, int width);
// Centred on any pixel, and clipped to the image.
Box draw_patch(base::Random& random, base::ImageShape image, int height, int width);
Region draw_blend(const config::AugmentSpec& spec, base::Random& random, base::ImageShape image);
Region draw_erasure(const config::AugmentSpec& spec, base::Random& random, base::ImageShape image);
Jitter draw_jitter(const config::AugmentSpec& spec, base::Random& random);

}  // namespace convoy::data
