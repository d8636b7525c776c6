#pragma once

#include <cstdint>
#include <string>

#include "core/config/choices.hpp"

namespace convoy::ir {

// An NHWC tensor's size. `samples` is the plan's capacity; StepState::live says how many are real.
struct Extent {
  int samples = 1, height = 1, width = 1, channels = 1;

  int64_t pixels() const { return int64_t{height} * width; }
  int64_t rows() const { return samples * pixels(); }
  int64_t count() const { return rows() * channels; }
  Extent with_channels(int other) const { return {samples, height, width, other}; }
  bool operator==(const Extent&) const = default;
};

// Output (y, x) and tap (r, s) read input (y * stride_h - pad_top + r * dilation_h, likewise for x).
// Padding at the far edges follows from the output's size.
struct Window {
  int height = 1, width = 1;
  int stride_h = 1, stride_w = 1;
  int pad_top = 0, pad_left = 0;
  int dilation_h = 1, dilation_w = 1;

  int taps() const { return height * width; }
  bool operator==(const Window&) const = default;
};

// Weights are [output.channels][window.height][window.width][input.channels / groups].
// A dense layer is a 1x1 convolution of a 1x1 image.
struct ConvShape {
  Extent input, output;
  Window window;
  int groups = 1;
  config::ConvAlgorithm algorithm = config::ConvAlgorithm::automatic;  // the layer's own wish, before the target's

  int64_t filter_size() const { return int64_t{window.taps()} * (input.channels / groups); }
  int64_t weight_count() const { return output.channels * filter_size(); }
  double flops() const { return 2.0 * static_cast<double>(output.count()) * static_cast<double>(filter_size()); }
  bool is_pointwise() const { return window == Window{} && input.pixels() == output.pixels(); }
  bool is_dense() const { return is_pointwise() && input.pixels() == 1 && groups == 1; }
  bool operator==(const ConvShape&) const = default;
};

enum class PoolKind { max, average };

struct PoolShape {
  PoolKind kind = PoolKind::max;
  Extent input, output;
  Window window;
};

// For the ops' descriptions.
std::string text_of(const Extent& extent);
std::string text_of(const Window& window);
std::string text_of(const ConvShape& shape);

}  // namespace convoy::ir
