#pragma once

#include "core/data/sources/arrays/array.hpp"
#include "core/data/sources/labels/labels.hpp"

namespace convoy::data {

struct ArrayImageOptions {
  config::ArrayLayout layout = config::ArrayLayout::automatic;
  std::optional<base::ImageShape> shape;            // if given, what the samples must be; flat rows are folded to it
  std::function<std::string(int64_t)> name_sample;  // by default, as in "images.npy[3]"
  bool fingerprinted = true;
};

// The array is N x C x H x W, N x H x W x C, N x H x W, or N x features.
std::shared_ptr<const Dataset> images_from_array(Array array, ArrayImageOptions options);

// Integers and text are classes. So are whole floats and one-hot rows, unless targets are wanted. Other floats are
// targets.
Labels labels_from_array(const Array& array, const LabelOptions& options);

// The array is N x H x W, or has an axis of channels too. One channel of whole numbers is masks, unless targets are
// wanted.
Labels pixel_targets_from_array(const Array& array, base::ImageShape image, const LabelOptions& options);

LabelledImages pair_arrays(Array images, const Array& labels, const ArrayImageOptions& options,
                           const LabelOptions& label_options);

}  // namespace convoy::data
