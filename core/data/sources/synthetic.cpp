#include "core/data/sources/synthetic.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/base/error.hpp"
#include "core/base/random.hpp"
#include "core/base/text.hpp"
#include "core/data/sources/image_set.hpp"

namespace convoy::data {
namespace {

constexpr int64_t default_samples = 8192;
constexpr int default_classes = 10;
constexpr int64_t pool_bytes = 64 << 20;  // more than a GPU's cache, so that a benchmark reads real memory

class SyntheticImages final : public ImageSet {
 public:
  SyntheticImages(base::ImageShape shape, int classes, int64_t samples, uint64_t seed, uint64_t split)
      : patterns_(base::Random(seed, base::RandomUse::synthetic).key()),
        noise_(base::Random(seed, base::RandomUse::synthetic, {0, split}).key()) {
    info_ = {
        .samples = samples,
        .shape = shape,
        .classes = classes,
        .fingerprint = base::hash_bytes(fmt::format("{} {} {}", base::format_shape(shape), classes, samples), noise_),
        .pixel_type = PixelType::u8,
        .plain_array = true,
        .distinct_images = std::clamp<int64_t>(pool_bytes / shape.count(), 1, samples)};
  }

  int label(int64_t index) const override { return static_cast<int>(index % info_.distinct_images % info_.classes); }

  void read_stored(int64_t index, std::span<std::byte> pixels) const override {
    const uint64_t pattern = base::extend_key(patterns_, 1 + label(index));
    const uint64_t noise = base::extend_key(noise_, index % info_.distinct_images);
    constexpr uint64_t half_range = 0x7f7f7f7f7f7f7f7f;  // eight pixels at a time
    for (size_t at = 0; at < pixels.size(); at += sizeof(uint64_t)) {
      const uint64_t word = (base::extend_key(pattern, at) & half_range) + (base::extend_key(noise, at) & half_range);
      std::memcpy(&pixels[at], &word, std::min(sizeof word, pixels.size() - at));
    }
  }

  std::string sample_name(int64_t index) const override { return fmt::format("synthetic[{}]", index); }

 private:
  uint64_t patterns_, noise_;
};

}  // namespace

Splits synthetic_splits(const config::DataSpec& spec, base::ImageShape shape, uint64_t seed) {
  const int64_t samples = spec.samples.value_or(default_samples);
  const int64_t held_out = std::llround(spec.val_split * static_cast<double>(samples));
  if (samples < 1) throw base::InputError(fmt::format("data.samples: {} is not at least 1", samples));
  if (spec.val_split != 0 && (held_out < 1 || held_out >= samples)) {
    throw base::InputError(
        fmt::format("data.val_split: {} of {} samples leaves one of the two sets empty", spec.val_split, samples));
  }
  const int classes = spec.classes.value_or(default_classes);
  return {std::make_shared<SyntheticImages>(shape, classes, samples - held_out, seed, 0),
          held_out > 0 ? std::make_shared<SyntheticImages>(shape, classes, held_out, seed, 1) : nullptr};
}

}  // namespace convoy::data
