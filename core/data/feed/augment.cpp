#include "core/data/feed/augment.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/error.hpp"
#include "core/data/checks.hpp"
#include "core/data/feed/policies.hpp"

namespace convoy::data {
namespace {

using base::Random;
using config::AugmentSpec;
using config::AugmentType;

std::vector<StageKind> stage_kinds(const AugmentSpec& spec, int channels) {
  using enum StageKind;
  const StageKind move = spec.interpolation == config::Interpolation::bilinear ? smooth_warp : warp;
  switch (spec.type) {
    case AugmentType::random_crop:
      return {spec.padding_mode == config::PaddingMode::reflect ? reflect : shift};
    case AugmentType::random_resized_crop:
      return {zoom};
    case AugmentType::flip:
      return {flip};
    case AugmentType::vertical_flip:
      return {vertical_flip};
    case AugmentType::cutout:
      return {cutout};
    case AugmentType::random_erasing:
      return {erase};
    case AugmentType::color_jitter:
      return spec.hue > 0 && channels == 3 ? std::vector{jitter, hue} : std::vector{jitter};
    case AugmentType::mixup:
    case AugmentType::cutmix:
      return {blend};
    case AugmentType::random_affine:
    case AugmentType::random_rotation:
      return {move};
    case AugmentType::trivial_augment:
    case AugmentType::rand_augment:
      return {move, tone};
  }
  return {};
}

bool is_policy(const AugmentSpec& spec) {
  return spec.type == AugmentType::trivial_augment || spec.type == AugmentType::rand_augment;
}

// The decoder may crop ahead of these, as they take no account of where a pixel lies.
bool commutes_with_crops(StageKind kind) {
  using enum StageKind;
  return kind == flip || kind == vertical_flip || kind == jitter || kind == hue;
}

void check_augment(const AugmentSpec& spec, size_t place, const DatasetInfo& info) {
  const auto require = [&](bool holds, std::string_view rule) {
    if (!holds) throw base::InputError(fmt::format("data.augment[{}]: {}", place, rule));
  };
  constexpr int longest = 1 << 28;
  require(spec.padding <= longest && spec.size <= longest, fmt::format("a length may be at most {} pixels", longest));
  require(
      spec.padding_mode != config::PaddingMode::reflect || spec.padding < std::min(info.shape.height, info.shape.width),
      "reflected padding must be shorter than the image's sides");
  require(!is_policy(spec) || info.shape.channels == 1 || info.shape.channels == 3,
          fmt::format("this step takes gray or RGB images, but these have {} channels", info.shape.channels));
  if (!info.target.is_mask()) return;
  require(spec.type != AugmentType::mixup, "mixup cannot go with masks, as a pixel has one class; use cutmix");
  require(info.target.lies_over(info.shape) || !(moves_pixels(spec) || spec.type == AugmentType::cutmix),
          "masks move with their images only if both have one size; resize the masks, or leave this step out");
}

}  // namespace

bool moves_pixels(const AugmentSpec& spec) {
  using enum AugmentType;
  constexpr AugmentType in_place[] = {cutout, random_erasing, color_jitter, mixup, cutmix};
  return std::ranges::count(in_place, spec.type) == 0;
}

void require_unit_pixels(const std::vector<AugmentSpec>& specs, const Dataset& dataset) {
  const auto policy = std::ranges::find_if(specs, is_policy);
  if (policy == specs.end()) return;
  const auto [low, high] = pixel_range(dataset);
  base::require(low >= 0 && high <= 1,
                fmt::format("data.augment[{}]: this step needs pixels from 0 to 1, but these run from {:g} to {:g}; "
                            "scale them so, and leave the rest to normalize",
                            policy - specs.begin(), low, high));
}

Augmentation::Augmentation(const std::vector<AugmentSpec>& specs, const DatasetInfo& info, uint64_t seed)
    : shape_(info.shape), seed_(seed), decoder_may_crop_(info.has_originals) {
  for (size_t place = 0; place < specs.size(); ++place) {
    const AugmentSpec& spec = specs[place];
    check_augment(spec, place, info);
    const uint64_t rounds = spec.type == AugmentType::rand_augment ? spec.num_ops : 1;
    for (uint64_t round = 0; round < rounds; ++round) {
      for (const StageKind kind : stage_kinds(spec, shape_.channels)) add({kind, round << 32 | place, {spec}});
    }
  }
}

void Augmentation::add(const Stage& stage) {
  const auto earlier = std::ranges::find(stages_, stage.kind, &Stage::kind);
  if (stage.kind == StageKind::zoom && decoder_may_crop_) {
    decoder_stage_ = stage;
  } else if (stage.kind == StageKind::blend && earlier != stages_.end()) {
    earlier->choices.push_back(stage.choices[0]);
  } else {
    stages_.push_back(stage);
  }
  decoder_may_crop_ = decoder_may_crop_ && commutes_with_crops(stage.kind);
}

bool Augmentation::blends() const {
  return std::any_of(stages_.begin(), stages_.end(), [](const Stage& stage) { return stage.kind == StageKind::blend; });
}

Random Augmentation::random_for(const Stage& stage, int epoch, int64_t sample) const {
  return {seed_, base::RandomUse::augment, {static_cast<uint64_t>(epoch), static_cast<uint64_t>(sample), stage.stream}};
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
    case StageKind::reflect:
      return {.region = {draw_shift(spec, random)}};
    case StageKind::zoom:
      return {.region = {draw_resized_crop(spec, random, shape_.height, shape_.width)}};
    case StageKind::flip:
    case StageKind::vertical_flip:
      if (spec.alternate) return {.region = {.amount = (random_for(stage, 0, sample).bits() + epoch) % 2 ? 1.0F : 0}};
      return {.region = {.amount = random.uniform() >= 1 - spec.p ? 1.0F : 0}};
    case StageKind::warp:
    case StageKind::smooth_warp:
      if (is_policy(spec)) return {.warp = draw_policy_op(spec, random, shape_).affine.warp(shape_)};
      return {.warp = draw_affine(spec, random, shape_).warp(shape_)};
    case StageKind::tone:
      return {.tone = draw_policy_op(spec, random, shape_).tone};
    case StageKind::cutout:
      return {.region = {draw_patch(random, shape_, spec.size, spec.size)}};
    case StageKind::erase:
      return {.region = draw_erasure(spec, random, shape_)};
    case StageKind::jitter:
      return {.jitter = draw_jitter(spec, random)};
    case StageKind::hue:
      draw_jitter(spec, random);  // those numbers are the stage before's
      return {.region = {.amount = static_cast<float>(random.uniform(-spec.hue, spec.hue))}};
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
