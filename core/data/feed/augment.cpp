#include "core/data/feed/augment.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/error.hpp"

namespace convoy::data {
namespace {

using base::Random;
using config::AugmentSpec;
using config::AugmentType;

StageKind stage_kind(AugmentType type) {
  using enum StageKind;
  constexpr StageKind kinds[] = {shift, zoom, flip, cutout, jitter, blend, blend};
  return kinds[static_cast<int>(type)];
}

void check_augment(const AugmentSpec& spec, size_t place, const DatasetInfo& info) {
  const auto require = [&](bool holds, std::string_view rule) {
    if (!holds) throw base::InputError(fmt::format("data.augment[{}]: {}", place, rule));
  };
  const auto is_range = [](std::array<double, 2> ends) {
    return 0 < ends[0] && ends[0] <= ends[1] && std::isfinite(ends[1]);
  };
  constexpr int longest = 1 << 28;
  require(spec.padding >= 0 && spec.padding <= longest, "padding must be a count of pixels, from 0 up");
  require(spec.size >= 0 && spec.size <= longest, "size must be a count of pixels, from 0 up");
  require(is_range(spec.scale) && is_range(spec.ratio), "scale and ratio must each be [low, high], above 0");
  require(spec.brightness >= 0 && spec.contrast >= 0 && spec.saturation >= 0, "a jitter must not be negative");
  require(spec.alpha > 0 && std::isfinite(spec.alpha), "alpha must be above 0");
  if (!info.target.is_mask()) return;
  require(spec.type != AugmentType::mixup, "mixup cannot go with masks, as a pixel has one class; use cutmix");
  require(info.target.lies_over(info.shape) || !(moves_pixels(spec) || spec.type == AugmentType::cutmix),
          "masks move with their images only if both have one size; resize the masks, or leave this step out");
}

int draw_up_to(Random& random, int highest) { return static_cast<int>(random.below(uint64_t{1} + highest)); }

Box draw_shift(Random& random, int padding) {
  return {.top = draw_up_to(random, 2 * padding) - padding, .left = draw_up_to(random, 2 * padding) - padding};
}

// torchvision's rule: ten tries at a box that fits, and then the largest central one within the range of ratios.
Box draw_resized_crop(const AugmentSpec& spec, Random random, int height, int width) {
  for (int attempt = 0; attempt < 10; ++attempt) {
    const double area = random.uniform(spec.scale[0], spec.scale[1]) * height * width;
    const double ratio = std::exp(random.uniform(std::log(spec.ratio[0]), std::log(spec.ratio[1])));
    const double rows = std::round(std::sqrt(area / ratio)), columns = std::round(std::sqrt(area * ratio));
    if (!(rows >= 1 && rows <= height && columns >= 1 && columns <= width)) continue;
    Box box{.height = static_cast<int>(rows), .width = static_cast<int>(columns)};
    box.top = draw_up_to(random, height - box.height);
    box.left = draw_up_to(random, width - box.width);
    return box;
  }
  const auto rows = static_cast<int>(std::clamp<double>(std::round(width / spec.ratio[0]), 1, height));
  const auto columns = static_cast<int>(std::clamp<double>(std::round(height * spec.ratio[1]), 1, width));
  return {(height - rows) / 2, (width - columns) / 2, rows, columns};
}

// Centred on any pixel, and clipped to the image.
Box draw_patch(Random& random, base::ImageShape image, int height, int width) {
  const int top = draw_up_to(random, image.height - 1) - height / 2;
  const int left = draw_up_to(random, image.width - 1) - width / 2;
  return {std::max(top, 0), std::max(left, 0), std::min(top + height, image.height) - std::max(top, 0),
          std::min(left + width, image.width) - std::max(left, 0)};
}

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

Region draw_blend(const AugmentSpec& spec, Random& random, base::ImageShape image) {
  const double share = draw_beta(random, spec.alpha);
  if (spec.type == AugmentType::mixup) return {{0, 0, image.height, image.width}, static_cast<float>(share)};
  const double side = std::sqrt(share);
  return {draw_patch(random, image, static_cast<int>(side * image.height), static_cast<int>(side * image.width)), 1};
}

Jitter draw_jitter(const AugmentSpec& spec, Random& random) {
  const auto factor = [&](double spread) {
    return static_cast<float>(random.uniform(std::max(0.0, 1 - spread), 1 + spread));
  };
  return {factor(spec.brightness), factor(spec.contrast), factor(spec.saturation), 0};
}

}  // namespace

bool moves_pixels(const AugmentSpec& spec) {
  return spec.type == AugmentType::random_crop || spec.type == AugmentType::random_resized_crop ||
         spec.type == AugmentType::flip;
}

Augmentation::Augmentation(const std::vector<AugmentSpec>& specs, const DatasetInfo& info, uint64_t seed)
    : shape_(info.shape), seed_(seed) {
  // The decoder may crop ahead of steps that take no account of where a pixel lies.
  bool decoder_may_crop = info.has_originals;
  for (size_t place = 0; place < specs.size(); ++place) {
    check_augment(specs[place], place, info);
    const Stage stage{stage_kind(specs[place].type), place, {specs[place]}};
    const auto earlier =
        std::find_if(stages_.begin(), stages_.end(), [&](const Stage& s) { return s.kind == stage.kind; });
    if (stage.kind == StageKind::zoom && decoder_may_crop) {
      decoder_stage_ = stage;
    } else if (stage.kind == StageKind::blend && earlier != stages_.end()) {
      earlier->choices.push_back(specs[place]);
    } else {
      stages_.push_back(stage);
    }
    decoder_may_crop = decoder_may_crop && (stage.kind == StageKind::flip || stage.kind == StageKind::jitter);
  }
}

bool Augmentation::blends() const {
  return std::any_of(stages_.begin(), stages_.end(), [](const Stage& stage) { return stage.kind == StageKind::blend; });
}

Random Augmentation::random_for(const Stage& stage, int epoch, int64_t sample) const {
  return {seed_, base::RandomUse::augment, {static_cast<uint64_t>(epoch), static_cast<uint64_t>(sample), stage.place}};
}

BoxChooser Augmentation::crop_at_decoding(int epoch, int64_t sample) const {
  if (!decoder_stage_) return nullptr;
  return [this, random = random_for(*decoder_stage_, epoch, sample)](int height, int width) {
    return draw_resized_crop(decoder_stage_->choices[0], random, height, width);
  };
}

Draw Augmentation::draw(const Stage& stage, int epoch, int64_t sample) const {
  Random random = random_for(stage, epoch, sample);
  const AugmentSpec& spec = stage.choices[stage.choices.size() > 1 ? random.below(stage.choices.size()) : 0];
  switch (stage.kind) {
    case StageKind::shift:
      return {.region = {draw_shift(random, spec.padding)}};
    case StageKind::zoom:
      return {.region = {draw_resized_crop(spec, random, shape_.height, shape_.width)}};
    case StageKind::flip:
      return {.region = {.amount = static_cast<float>(random.bits() >> 63)}};
    case StageKind::cutout:
      return {.region = {draw_patch(random, shape_, spec.size, spec.size)}};
    case StageKind::jitter:
      return {.jitter = draw_jitter(spec, random)};
    case StageKind::blend:
      return {.region = draw_blend(spec, random, shape_)};
  }
  return {};
}

float Augmentation::partner_share(const Region& blend) const {
  const double covered = static_cast<double>(blend.box.height) * blend.box.width / shape_.height / shape_.width;
  return static_cast<float>(blend.amount * covered);
}

std::vector<float> normalization_table(const config::NormalizeSpec& spec, int channels) {
  std::vector<float> table;
  const auto append = [&](std::string_view key, const std::vector<double>& values, bool reciprocal) {
    if (values.size() > 1 && std::ssize(values) != channels) {
      throw base::InputError(
          fmt::format("data.normalize.{}: {} values for images of {} channel{}; give one, or one for each", key,
                      values.size(), channels, channels == 1 ? "" : "s"));
    }
    for (int channel = 0; channel < channels; ++channel) {
      const double value = values.empty() ? (reciprocal ? 1 : 0) : values[channel % values.size()];
      table.push_back(static_cast<float>(reciprocal ? 1 / value : value));
      if (!std::isfinite(table.back()) || (reciprocal && !(table.back() > 0))) {
        throw base::InputError(
            fmt::format("data.normalize.{}: {} is not a finite number{}", key, value, reciprocal ? " above 0" : ""));
      }
    }
  };
  append("mean", spec.mean, false);
  append("std", spec.std, true);
  return table;
}

}  // namespace convoy::data
