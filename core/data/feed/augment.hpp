#pragma once

#include <optional>

#include "core/data/feed/draws.hpp"

namespace convoy::data {

enum class StageKind {
  shift,
  reflect,
  zoom,
  flip,
  vertical_flip,
  warp,
  smooth_warp,
  cutout,
  erase,
  jitter,
  hue,
  tone,
  blend
};

// One step of the kernel's work. A blend takes one of its choices, mixup or cutmix, for each sample.
struct Stage {
  StageKind kind = StageKind::flip;
  uint64_t stream = 0;  // of random numbers. The stages of one operation share it
  std::vector<config::AugmentSpec> choices;
};

// Whether it may change where a thing is in the image.
bool moves_pixels(const config::AugmentSpec& spec);

// TrivialAugment and RandAugment would clip floats of another range. Throws base::InputError then.
void require_unit_pixels(const std::vector<config::AugmentSpec>& specs, const Dataset& dataset);

// The config's augmentations, shared out between the decoder and the device.
class Augmentation {
 public:
  // Throws base::InputError for a step that cannot go with the images or the masks.
  Augmentation(const std::vector<config::AugmentSpec>& specs, const DatasetInfo& info, uint64_t seed);

  const std::vector<Stage>& stages() const { return stages_; }
  bool blends() const;

  // Null unless random_resized_crop is taken from the original image.
  BoxChooser crop_at_decoding(int epoch, int64_t sample) const;
  Draw draw(const Stage& stage, int epoch, int64_t sample) const;

  // The partner's part in the label.
  float partner_share(const Region& blend) const;

 private:
  void add(const Stage& stage);
  base::Random random_for(const Stage& stage, int epoch, int64_t sample) const;

  base::ImageShape shape_;
  uint64_t seed_;
  bool decoder_may_crop_;
  std::optional<Stage> decoder_stage_;
  std::vector<Stage> stages_;
};

// Each channel's mean, and then each one's reciprocal standard deviation. Throws base::InputError if they do not fit.
std::vector<float> normalization_table(const config::NormalizeSpec& spec, int channels);

}  // namespace convoy::data
