#pragma once

#include <string>
#include <vector>

#include "core/base/numbers.hpp"

namespace convoy::layers {

// As in "64x32x32".
std::string format_sizes(const std::vector<int64_t>& sizes);
// OpenCL C lines that define NAME_CHANNELS, NAME_HEIGHT, NAME_WIDTH and NAME_SIZE.
std::string shape_defines(const std::string& name, base::ImageShape shape);

inline constexpr int model_input = -1;

// A tensor of a model, for one sample.
struct TensorInfo {
  base::ImageShape stored;  // how it lies on the device, channels last
  bool flat = false;        // its user sees stored.count() features, in C, H, W order
  int node = model_input;   // the one of Model::nodes that makes it

  // Flattening moves nothing, so the features are out of order until a layer needs them in order.
  bool out_of_order() const { return flat && stored.channels > 1 && stored.count() > stored.channels; }
  base::ImageShape shape() const { return flat ? base::ImageShape{static_cast<int>(stored.count())} : stored; }
  std::vector<int64_t> sizes() const;
  std::string text() const;  // "64x32x32" or "10 features"
};

}  // namespace convoy::layers
