#pragma once

// Masks as PNG files, and between their own size and the model's.

#include "core/data/file_bytes.hpp"
#include "core/data/images/image.hpp"

namespace convoy::data {

struct Mask {
  int height = 0, width = 0;
  std::vector<float> classes;
};

// Gray levels or a palette's indices, or else the places of its colours in `colors`. Throws base::InputError.
Mask decode_mask(const FileBytes& file, const std::vector<config::Rgb>& colors);

// Gray, with 16 bits if 8 cannot number the classes. config::no_class is white.
std::string encode_mask(const Mask& mask, int classes);

// Each pixel of `shape` takes the nearest one of the crop, once that is put at `place` (see fitted_place). Pixels
// beyond it get `padding`.
void fit_mask(const Mask& mask, const Crop& crop, const Box& place, base::ImageShape shape, float padding,
              std::span<float> fitted);

// The best class at each pixel of an `original` that the model saw at `place`, from its scores in C, H, W order, which
// are interpolated. One channel is a logit for two classes. Pixels that it did not see have config::no_class.
Mask mask_from_scores(std::span<const float> scores, base::ImageShape shape, base::ImageShape seen, const Box& place,
                      const Box& original);

}  // namespace convoy::data
