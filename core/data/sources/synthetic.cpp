#include "core/data/sources/synthetic.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/base/error.hpp"
#include "core/base/random.hpp"
#include "core/base/text.hpp"
#include "core/data/sources/image_set.hpp"
#include "core/data/sources/split_reader.hpp"

namespace convoy::data {
namespace {

constexpr int64_t default_samples = 8192;
constexpr int default_classes = 10;
constexpr int64_t pool_bytes = 64 << 20;  // more than a GPU's cache, so that a benchmark reads real memory

class SyntheticImages final : public ImageSet {
 public:
  SyntheticImages(base::ImageShape shape, config::TargetInfo target, int classes, int64_t samples, uint64_t seed,
                  uint64_t split)
      : classes_(classes),
        patterns_(base::Random(seed, base::RandomUse::synthetic).key()),
        noise_(base::Random(seed, base::RandomUse::synthetic, {0, split}).key()) {
    info_ = {
        .samples = samples,
        .shape = shape,
        .classes = target.has_floats() ? 0 : classes,
        .target = target,
        .fingerprint = base::hash_bytes(fmt::format("{} {} {}", base::format_shape(shape), classes, samples), noise_),
        .pixel_type = PixelType::u8,
        .plain_array = true,
        .distinct_images = std::clamp<int64_t>(pool_bytes / shape.count(), 1, samples)};
  }

  int label(int64_t index) const override { return static_cast<int>(index % info_.distinct_images % classes_); }

  void read_stored(int64_t index, std::span<std::byte> pixels) const override {
    const uint64_t pattern = pattern_of(index), noise = noise_of(index);
    for (size_t at = 0; at < pixels.size(); at += sizeof(uint64_t)) {
      const uint64_t word = word_at(pattern, noise, at);
      std::memcpy(&pixels[at], &word, std::min(sizeof word, pixels.size() - at));
    }
  }

  // Each value says how bright the image is at that place.
  void read_target(int64_t index, std::span<float> target) const override {
    const base::ImageShape image = info_.shape, shape = info_.target.shape;
    const uint64_t pattern = pattern_of(index), noise = noise_of(index);
    const int levels = info_.target.is_mask() ? classes_ : 2;
    for (int64_t at = 0; at < std::ssize(target); ++at) {
      const int64_t x = at % shape.width * image.width / shape.width, c = at / shape.width / shape.height;
      const int64_t y = at / shape.width % shape.height * image.height / shape.height;
      const auto byte = static_cast<size_t>(((y * image.width + x) * image.channels + c) % image.count());
      const uint64_t brightness = word_at(pattern, noise, byte / 8 * 8) >> (byte % 8 * 8) & 0xff;
      target[at] = static_cast<float>(brightness * levels >> 8);
    }
  }

  std::string sample_name(int64_t index) const override { return fmt::format("synthetic[{}]", index); }

 private:
  // Eight pixels from byte `at` on.
  static uint64_t word_at(uint64_t pattern, uint64_t noise, size_t at) {
    constexpr uint64_t half_range = 0x7f7f7f7f7f7f7f7f;
    return (base::extend_key(pattern, at) & half_range) + (base::extend_key(noise, at) & half_range);
  }
  uint64_t pattern_of(int64_t index) const { return base::extend_key(patterns_, 1 + label(index)); }
  uint64_t noise_of(int64_t index) const { return base::extend_key(noise_, index % info_.distinct_images); }

  int classes_;
  uint64_t patterns_, noise_;
};

}  // namespace

Splits synthetic_splits(const config::DataSpec& spec, uint64_t seed, config::TargetInfo target) {
  const base::ImageShape shape = required_shape(spec);
  const int64_t samples = spec.samples.value_or(default_samples);
  const int64_t held_out = std::llround(spec.val_split * static_cast<double>(samples));
  if (samples < 1) throw base::InputError(fmt::format("data.samples: {} is not at least 1", samples));
  if (spec.val_split != 0 && (held_out < 1 || held_out >= samples)) {
    throw base::InputError(
        fmt::format("data.val_split: {} of {} samples leaves one of the two sets empty", spec.val_split, samples));
  }
  const int classes = spec.classes.value_or(default_classes);
  return {std::make_shared<SyntheticImages>(shape, target, classes, samples - held_out, seed, 0),
          held_out > 0 ? std::make_shared<SyntheticImages>(shape, target, classes, held_out, seed, 1) : nullptr};
}

}  // namespace convoy::data
