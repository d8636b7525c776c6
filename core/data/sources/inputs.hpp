#pragma once

#include "core/data/checks.hpp"

namespace convoy::data {

// What a trained model records of the data that it takes.
struct ModelInput {
  base::ImageShape shape;
  std::optional<int> resize;
  std::optional<config::Rgb> background;
  std::optional<PixelRange> pixel_range;
  config::NormalizeSpec normalize;
};

// Unlabelled samples for a model, in the order given: image files, folders (searched to any depth, in byte order) and
// NumPy arrays. A sample's name is its file's path, or "array.npy[3]".
std::shared_ptr<const Dataset> open_inputs(const std::vector<std::string>& paths, const ModelInput& model,
                                           const base::Log& log = {});

}  // namespace convoy::data
