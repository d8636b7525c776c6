#pragma once

#include "core/ir/ops/view.hpp"

namespace convoy::backends {

// If the view repeats the whole of its input, as channels, at each pixel of a sample: how many they are. Otherwise 0.
inline int broadcast_channels(const ir::ViewShape& shape) {
  const int64_t channels = shape.input.pixels() * shape.input.channels;
  const int64_t pixels = shape.output.pixels() * shape.output.channels / channels;
  const ir::View repeating{.axes = {{pixels, 0}, {channels, 1}}};
  const bool repeats = shape.view.offset == 0 && shape.view.simplified().axes == repeating.simplified().axes;
  return repeats && (shape.shared || pixels > 1) ? static_cast<int>(channels) : 0;
}

}  // namespace convoy::backends
