#pragma once

#include <array>
#include <optional>

#include "core/data/dataset.hpp"

namespace convoy::data {

struct BadSample {
  int64_t index = 0;
  std::string message;  // names the sample and the cause
};

// Reads every sample, on all cores. An image that holds a NaN or an infinity is listed too.
std::vector<BadSample> find_bad_samples(const Dataset& dataset);

// The least and greatest value before normalising: 0 and 1 for integer pixels, and else those of some evenly spread
// samples.
using PixelRange = std::array<float, 2>;
PixelRange pixel_range(const Dataset& dataset);

// Warns if the pixels are on another scale than the training data's. A model file may not record that range; its
// normalisation is then all there is to go by.
void warn_of_other_scale(const Dataset& dataset, std::optional<PixelRange> trained,
                         const config::NormalizeSpec& normalize, const base::Log& log);

}  // namespace convoy::data
