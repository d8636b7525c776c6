#pragma once

#include "core/data/dataset.hpp"

namespace convoy::data {

// At most one of `labels` and `targets` is given.
struct MemoryArrays {
  base::ImageShape shape;
  std::span<const float> images;      // NCHW; not copied
  std::span<const int> labels;        // one for each image
  std::span<const float> targets;     // equally many for each image
  std::shared_ptr<const void> owner;  // keeps `images` alive; null if the caller does
};

// Throws base::InputError for unequal counts and negative labels.
std::shared_ptr<const Dataset> dataset_in_memory(const MemoryArrays& arrays);

}  // namespace convoy::data
