#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/base/text.hpp"
#include "core/data/sources/arrays/array_sets.hpp"
#include "core/data/sources/image_set.hpp"
#include "core/data/sources/labels/masks.hpp"

namespace convoy::data {
namespace {

Array with_channels_first(Array array, base::ImageShape image) {
  if (array.sizes.size() == 3) {
    array.sizes.insert(array.sizes.begin() + 1, 1);
    array.strides.insert(array.strides.begin() + 1, 0);
  }
  const auto has_image_from = [&](size_t axis) {
    return array.sizes[axis] == image.height && array.sizes[axis + 1] == image.width;
  };
  if (has_image_from(1) && !has_image_from(2)) {
    for (auto* axes : {&array.sizes, &array.strides}) std::rotate(axes->begin() + 1, axes->end() - 1, axes->end());
  }
  return array;
}

void read_planes(const Array& array, int64_t index, std::span<float> target) {
  std::string copy;
  const char* const sample = array.read_sample(index, copy);
  const NumberLoader load = number_loader(array.type);
  float* out = target.data();
  for (int64_t c = 0; c < array.sizes[1]; ++c) {
    for (int64_t y = 0; y < array.sizes[2]; ++y) {
      const char* const row = sample + c * array.strides[1] + y * array.strides[2];
      for (int64_t x = 0; x < array.sizes[3]; ++x) *out++ = static_cast<float>(load(row + x * array.strides[3]));
    }
  }
}

}  // namespace

Labels pixel_targets_from_array(const Array& stored, base::ImageShape image, const LabelOptions& options) {
  Array array = with_channels_first(stored, image);
  const base::ImageShape shape = checked_shape(array.file.name, array.sizes[1], array.sizes[2], array.sizes[3]);
  if (shape.count() == shape.channels) {
    array.sizes.resize(2);
    array.strides.resize(2);
    return labels_from_array(array, options);
  }
  const StoredMasks masks{
      .count = array.sizes[0],
      .name = [name = array.file.name](int64_t index) { return fmt::format("{}[{}]", name, index); },
      .read_whole =
          [array, shape](int64_t index) {
            std::vector<float> whole(shape.count());
            read_planes(array, index, whole);
            return whole;
          },
      .read = [array](int64_t index, const Crop*, std::span<float> target) { read_planes(array, index, target); }};
  bool are_masks = shape.channels == 1 && !options.wants_targets;
  for (int64_t index = 0; are_masks && array.type.kind == ElementKind::floating && index < masks.count; ++index) {
    are_masks = std::ranges::all_of(masks.read_whole(index), [](float value) { return value == std::floor(value); });
  }
  if (are_masks) {
    return labels_from_masks(masks, config::mask_target(shape.height, shape.width),
                             {.ignore_index = options.ignore_index});
  }
  // A few evenly spread samples, so that opening a large array stays quick.
  constexpr int64_t hashed_samples = 16;
  Labels labels{.target = config::float_target(shape), .read_pixels = masks.read};
  for (int64_t index = 0; index < masks.count; index += base::ceil_div(masks.count, hashed_samples)) {
    const std::vector<float> whole = masks.read_whole(index);
    labels.pixels_fingerprint = base::hash_bytes(
        {reinterpret_cast<const char*>(whole.data()), whole.size() * sizeof(float)}, labels.pixels_fingerprint);
  }
  return labels;
}

}  // namespace convoy::data
