#pragma once

#include <array>

namespace convoy::config {

enum class AugmentType {
  random_crop,
  random_resized_crop,
  flip,
  cutout,
  color_jitter,
  mixup,
  cutmix,
  vertical_flip,
  random_affine,
  random_rotation,
  random_erasing,
  trivial_augment,
  rand_augment
};
enum class PaddingMode { constant, reflect };
enum class Interpolation { nearest, bilinear };

using Interval = std::array<double, 2>;

struct AffineSpec {
  Interval degrees{}, scale{1, 1};
  std::array<double, 2> translate{};  // the most, as shares of the width and the height
  std::array<double, 4> shear{};      // an interval of degrees along x, and one along y
};

struct ErasingSpec {
  Interval scale{0.02, 0.33}, ratio{0.3, 3.3};
  double value = 0;  // after normalising
  bool is_random = false;
};

// One step of data.augment. Options have torchvision's names and defaults.
struct AugmentSpec {
  AugmentType type = AugmentType::flip;
  int padding = 0;  // random_crop
  PaddingMode padding_mode = PaddingMode::constant;
  Interval scale{0.08, 1}, ratio{0.75, 4.0 / 3};                       // random_resized_crop
  int size = 0;                                                        // cutout
  double brightness = 0.4, contrast = 0.4, saturation = 0.4, hue = 0;  // color_jitter
  double alpha = 1;                                                    // mixup and cutmix
  double p = 0.5;                                                      // the flips and random_erasing
  bool alternate = false;                                              // the flips
  AffineSpec affine;                                                   // random_affine and random_rotation
  ErasingSpec erasing;
  int num_ops = 2, magnitude = 9, num_magnitude_bins = 31;  // rand_augment; the last also for trivial_augment
  Interpolation interpolation = Interpolation::nearest;
};

}  // namespace convoy::config
