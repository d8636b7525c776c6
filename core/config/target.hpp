#pragma once

#include <string>

#include "core/base/numbers.hpp"

namespace convoy::config {

// The class number of a sample or a pixel that the loss leaves out.
inline constexpr int no_class = -1;

// Limits that docs/tasks.md states. A pair of classes must be exact as one float, and weights lie in constant memory.
inline constexpr int max_mask_classes = 4096, max_class_weights = 16000;

enum class TargetType { classes, floats };

// What a model should give for one sample: a tensor of class numbers or of floats, in C, H, W order.
struct TargetInfo {
  TargetType type = TargetType::classes;
  base::ImageShape shape{1};

  bool has_floats() const { return type == TargetType::floats; }
  bool has_pixels() const { return shape.count() > shape.channels; }
  bool is_label() const { return !has_floats() && !has_pixels(); }
  bool is_mask() const { return !has_floats() && has_pixels(); }
  // Whether each of its pixels belongs to one of the image's, so that augmentation can move the two together.
  bool lies_over(base::ImageShape image) const {
    return has_pixels() && shape.height == image.height && shape.width == image.width;
  }
  std::string text() const;  // as in "12x8 masks"
  bool operator==(const TargetInfo&) const = default;
};

inline TargetInfo float_target(base::ImageShape shape) { return {TargetType::floats, shape}; }
inline TargetInfo mask_target(int height, int width) { return {TargetType::classes, {1, height, width}}; }

}  // namespace convoy::config
