#pragma once

#include <optional>

#include "core/base/random.hpp"
#include "core/data/dataset.hpp"

namespace convoy::data {

// What chance decided for one sample at one stage. kernels/data/stages.cl mirrors it and explains each use.
struct Region {
  Box box;
  float amount = 0;
};
struct Jitter {
  float brightness, contrast, saturation;
  float mean_gray;  // the device finds it
};
union Draw {
  Region region{};
  Jitter jitter;
};

enum class StageKind { shift, zoom, flip, cutout, jitter, blend };

// One step of the kernel's work. A blend takes one of its choices, mixup or cutmix, for each sample.
struct Stage {
  StageKind kind = StageKind::flip;
  uint64_t place = 0;  // in the config's list; it keys the stage's random numbers
  std::vector<config::AugmentSpec> choices;
};

// Flips and crops, which change where a thing is in the image.
bool moves_pixels(const config::AugmentSpec& spec);

// The config's augmentations, shared out between the decoder and the device.
class Augmentation {
 public:
  // Throws base::InputError for a setting out of range, and for a step that cannot go with the masks.
  Augmentation(const std::vector<config::AugmentSpec>& specs, const DatasetInfo& info, uint64_t seed);

  const std::vector<Stage>& stages() const { return stages_; }
  bool blends() const;

  // Null unless random_resized_crop is taken from the original image.
  BoxChooser crop_at_decoding(int epoch, int64_t sample) const;
  Draw draw(const Stage& stage, int epoch, int64_t sample) const;

  // The partner's part in the label.
  float partner_share(const Region& blend) const;

 private:
  base::Random random_for(const Stage& stage, int epoch, int64_t sample) const;

  base::ImageShape shape_;
  uint64_t seed_;
  std::optional<Stage> decoder_stage_;
  std::vector<Stage> stages_;
};

// Each channel's mean, and then each one's reciprocal standard deviation. Throws base::InputError if they do not fit.
std::vector<float> normalization_table(const config::NormalizeSpec& spec, int channels);

}  // namespace convoy::data
