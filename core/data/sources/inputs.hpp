#pragma once

#include "core/data/dataset.hpp"

namespace convoy::data {

// Unlabelled samples for a model, in the order given: image files, folders (searched to any depth, in byte order) and
// .npy arrays. A sample's name is its file's path, or "array.npy[3]".
std::shared_ptr<const Dataset> open_inputs(const std::vector<std::string>& paths, base::ImageShape shape,
                                           std::optional<int> resize, const base::Log& log = {});

}  // namespace convoy::data
