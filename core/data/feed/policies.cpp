#include "core/data/feed/policies.hpp"

namespace convoy::data {
namespace {

constexpr double degree = std::numbers::pi / 180;

// What each kind of operation does at full strength.
struct Strongest {
  double shear, shift_x, shift_y, angle, factor, lost_bits;
};

Strongest strongest(config::AugmentType policy, base::ImageShape image) {
  if (policy == config::AugmentType::trivial_augment) return {0.99, 32, 32, 135, 0.99, 6};
  constexpr double reach = 150.0 / 331;
  return {0.3, reach * image.width, reach * image.height, 30, 0.9, 4};
}

}  // namespace

Warp Affine::warp(base::ImageShape image) const {
  // The inverse of the rotation after the shears, whose determinant is 1.
  const double turn = angle * degree, slant = shear_y * degree, slope = std::tan(shear_x * degree);
  const double a = std::cos(turn - slant) / std::cos(slant), c = std::sin(turn - slant) / std::cos(slant);
  const double b = -a * slope - std::sin(turn), d = -c * slope + std::cos(turn);
  const double centre_x = about_corner ? -0.5 : (image.width - 1) / 2.0;
  const double centre_y = about_corner ? -0.5 : (image.height - 1) / 2.0;
  const auto row = [&](double of_x, double of_y, double centre) {
    const double offset = centre - (of_x * (centre_x + shift_x) + of_y * (centre_y + shift_y)) / scale;
    return std::array{static_cast<float>(of_x / scale), static_cast<float>(of_y / scale), static_cast<float>(offset)};
  };
  return {row(d, -b, centre_x), row(-c, a, centre_y)};
}

PolicyOp policy_op(const config::AugmentSpec& spec, int op, int magnitude, int sign, base::ImageShape image) {
  using enum Tone::Op;
  const Strongest most = strongest(spec.type, image);
  const auto part = [&](double whole) { return whole * magnitude / (spec.num_magnitude_bins - 1); };
  const auto tone = [](Tone::Op change, double amount) {
    return PolicyOp{.tone = {change, static_cast<float>(amount)}};
  };
  const double shear = sign * std::atan(part(most.shear)) / degree, factor = 1 + sign * part(most.factor);
  const std::array<PolicyOp, policy_op_count> ops{PolicyOp{},
                                                  {{.shear_x = shear, .about_corner = true}},
                                                  {{.shear_y = shear, .about_corner = true}},
                                                  {{.shift_x = sign * std::trunc(part(most.shift_x))}},
                                                  {{.shift_y = sign * std::trunc(part(most.shift_y))}},
                                                  {{.angle = -sign * part(most.angle)}},
                                                  tone(brightness, factor),
                                                  tone(color, factor),
                                                  tone(contrast, factor),
                                                  tone(sharpness, factor),
                                                  tone(posterize, std::nearbyint(part(most.lost_bits))),
                                                  tone(solarize, 255 - part(255)),
                                                  tone(autocontrast, 0),
                                                  tone(equalize, 0)};
  return ops.at(op);
}

PolicyOp draw_policy_op(const config::AugmentSpec& spec, base::Random& random, base::ImageShape image) {
  const auto op = static_cast<int>(random.below(policy_op_count));
  const int sign = random.below(2) == 0 ? 1 : -1;
  const bool is_fixed = spec.type == config::AugmentType::rand_augment;
  return policy_op(spec, op, is_fixed ? spec.magnitude : static_cast<int>(random.below(spec.num_magnitude_bins)), sign,
                   image);
}

Affine draw_affine(const config::AugmentSpec& spec, base::Random& random, base::ImageShape image) {
  const auto& [degrees, scale, translate, shear] = spec.affine;
  const auto shift = [&](double most) { return std::round(random.uniform(-most, most)); };
  // torchvision's rotate() turns the other way than its affine().
  const int direction = spec.type == config::AugmentType::random_rotation ? -1 : 1;
  return {direction * random.uniform(degrees[0], degrees[1]),
          shift(translate[0] * image.width),
          shift(translate[1] * image.height),
          random.uniform(scale[0], scale[1]),
          random.uniform(shear[0], shear[1]),
          random.uniform(shear[2], shear[3])};
}

}  // namespace convoy::data
