#pragma once

// Affine transforms, and the policies that choose among those and changes of tone: TrivialAugment and RandAugment.

#include "core/data/feed/draws.hpp"

namespace convoy::data {

// The arguments of torchvision's affine(). Angles are in degrees, clockwise.
struct Affine {
  double angle = 0, shift_x = 0, shift_y = 0, scale = 1, shear_x = 0, shear_y = 0;
  bool about_corner = false;  // the top left one, and not the centre

  Warp warp(base::ImageShape image) const;
};

// Each operation of a policy moves pixels or changes their tone, and leaves the other half as it is.
struct PolicyOp {
  Affine affine;
  Tone tone{};
};

inline constexpr int policy_op_count = 14;

// `op` counts in torchvision's order, from Identity to Equalize. `sign` is 1 or -1.
PolicyOp policy_op(const config::AugmentSpec& spec, int op, int magnitude, int sign, base::ImageShape image);
PolicyOp draw_policy_op(const config::AugmentSpec& spec, base::Random& random, base::ImageShape image);

// For random_affine and random_rotation.
Affine draw_affine(const config::AugmentSpec& spec, base::Random& random, base::ImageShape image);

}  // namespace convoy::data
