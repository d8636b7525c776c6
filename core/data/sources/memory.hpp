#pragma once

#include "core/data/dataset.hpp"

namespace convoy::data {

// At most one of `labels` and `targets` is given.
struct MemoryArrays {
  base::ImageShape shape;
  std::span<const float> images;      // NCHW; not copied
  std::span<const int> labels;        // equally many for each image
  std::span<const float> targets;     // likewise
  std::shared_ptr<const void> owner;  // keeps these alive; null if the caller does
  std::vector<int64_t> pixel_axes;  // {H, W} or {C, H, W} for labels or targets that have pixels, which are not copied
  config::LossSpec loss;
  bool fingerprinted = true;  // it reads every image, and only ranks and checkpoints compare it
};

// Throws base::InputError for unequal counts and negative labels.
std::shared_ptr<const Dataset> dataset_in_memory(const MemoryArrays& arrays);

}  // namespace convoy::data
