#pragma once

#include <limits>

#include "core/data/sources/labels/labels.hpp"

namespace convoy::data {

// What StoredMasks::read gives where an image is padded.
inline constexpr float beyond_image = std::numeric_limits<float>::lowest();

// A set's masks as they are stored, wherever that is.
struct StoredMasks {
  int64_t count = 0;
  std::function<std::string(int64_t)> name;
  std::function<std::vector<float>(int64_t)> read_whole;  // at any size
  PixelReader read;                                       // at the target's
  bool may_be_bad = false;  // a bad one is a bad sample, which is reported when it is read
};

// Reads every mask to count the classes. A set whose masks hold only 0 and 255 has two classes, unless 255 is the
// ignore_index. Throws base::InputError.
Labels labels_from_masks(const StoredMasks& masks, config::TargetInfo target, const OpenOptions& options);

}  // namespace convoy::data
