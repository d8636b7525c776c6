#include "core/data/feed/draws.hpp"

#include <algorithm>

namespace convoy::data {
namespace {

using base::Random;
using config::AugmentSpec;
using config::AugmentType;

int draw_up_to(Random& random, int highest) { return static_cast<int>(random.below(uint64_t{1} + highest)); }

// Marsaglia and Tsang's method, for alpha + 1 and then scaled down. In logarithms, as a small alpha underflows.
double draw_log_gamma(Random& random, double alpha) {
  const double d = alpha + 2.0 / 3;
  for (;;) {
    const double x = random.normal(), v = std::pow(1 + x / std::sqrt(9 * d), 3);
    if (v > 0 && std::log(1 - random.uniform()) <= x * x / 2 + d * (1 - v + std::log(v))) {
      return std::log(d * v) + std::log(1 - random.uniform()) / alpha;
    }
  }
}

double draw_beta(Random& random, double alpha) {
  const double first = draw_log_gamma(random, alpha);
  return 1 / (1 + std::exp(draw_log_gamma(random, alpha) - first));
}

// torchvision's rule: ten tries at a box that fits. `ratio` is its width over its height.
std::optional<Box> draw_box(Random& random, config::Interval scale, config::Interval ratio, int height, int width,
                            int margin) {
  for (int attempt = 0; attempt < 10; ++attempt) {
    const double area = random.uniform(scale[0], scale[1]) * height * width;
    const double aspect = std::exp(random.uniform(std::log(ratio[0]), std::log(ratio[1])));
    const double rows = std::round(std::sqrt(area / aspect)), columns = std::round(std::sqrt(area * aspect));
    if (!(rows >= 1 && rows <= height - margin && columns >= 1 && columns <= width - margin)) continue;
    Box box{.height = static_cast<int>(rows), .width = static_cast<int>(columns)};
    box.top = draw_up_to(random, height - box.height);
    box.left = draw_up_to(random, width - box.width);
    return box;
  }
  return std::nullopt;
}

}  // namespace

Box draw_shift(const AugmentSpec& spec, Random& random) {
  const int padding = spec.padding;
  return {.top = draw_up_to(random, 2 * padding) - padding, .left = draw_up_to(random, 2 * padding) - padding};
}

Box draw_resized_crop(const AugmentSpec& spec, Random random, int height, int width) {
  if (const auto box = draw_box(random, spec.scale, spec.ratio, height, width, 0)) return *box;
  // The largest central box within the range of ratios.
  const auto rows = static_cast<int>(std::clamp<double>(std::round(width / spec.ratio[0]), 1, height));
  const auto columns = static_cast<int>(std::clamp<double>(std::round(height * spec.ratio[1]), 1, width));
  return {(height - rows) / 2, (width - columns) / 2, rows, columns};
}

Box draw_patch(Random& random, base::ImageShape image, int height, int width) {
  const int top = draw_up_to(random, image.height - 1) - height / 2;
  const int left = draw_up_to(random, image.width - 1) - width / 2;
  return {std::max(top, 0), std::max(left, 0), std::min(top + height, image.height) - std::max(top, 0),
          std::min(left + width, image.width) - std::max(left, 0)};
}

Region draw_blend(const AugmentSpec& spec, Random& random, base::ImageShape image) {
  const double share = draw_beta(random, spec.alpha);
  if (spec.type == AugmentType::mixup) return {{0, 0, image.height, image.width}, static_cast<float>(share)};
  const double side = std::sqrt(share);
  return {draw_patch(random, image, static_cast<int>(side * image.height), static_cast<int>(side * image.width)), 1};
}

Region draw_erasure(const AugmentSpec& spec, Random& random, base::ImageShape image) {
  if (random.uniform() >= spec.p) return {};
  const auto& [scale, ratio, value, is_random] = spec.erasing;
  return {draw_box(random, scale, {1 / ratio[1], 1 / ratio[0]}, image.height, image.width, 1).value_or(Box{}),
          static_cast<float>(value), is_random ? static_cast<uint32_t>(random.bits()) | 1 : 0};
}

Jitter draw_jitter(const AugmentSpec& spec, Random& random) {
  const auto factor = [&](double spread) {
    return static_cast<float>(random.uniform(std::max(0.0, 1 - spread), 1 + spread));
  };
  return {factor(spec.brightness), factor(spec.contrast), factor(spec.saturation), 0};
}

}  // namespace convoy::data
