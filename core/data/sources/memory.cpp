#include "core/data/sources/memory.hpp"

#include <fmt/core.h>

#include "core/base/error.hpp"
#include "core/data/sources/arrays/array_sets.hpp"
#include "core/data/sources/image_set.hpp"

namespace convoy::data {
namespace {

template <typename Value>
FileBytes borrowed_bytes(const char* name, std::span<const Value> values, std::shared_ptr<const void> owner = {}) {
  return {name, {reinterpret_cast<const char*>(values.data()), values.size_bytes()}, std::move(owner)};
}

}  // namespace

std::shared_ptr<const Dataset> dataset_in_memory(const MemoryArrays& arrays) {
  const base::ImageShape shape =
      checked_shape("images", arrays.shape.channels, arrays.shape.height, arrays.shape.width);
  const int64_t samples = std::ssize(arrays.images) / shape.count();
  Array images = dense_array(borrowed_bytes("images", arrays.images, arrays.owner), float_elements,
                             {samples, shape.channels, shape.height, shape.width});
  const ArrayImageOptions options{.layout = config::ArrayLayout::nchw, .fingerprinted = arrays.fingerprinted};
  const bool has_floats = arrays.labels.empty();
  const int64_t count = has_floats ? std::ssize(arrays.targets) : std::ssize(arrays.labels);
  if (count == 0) return images_from_array(std::move(images), options);
  if (has_floats && count % samples != 0) {
    throw base::InputError(fmt::format("{} target values cannot be shared equally among {} images", count, samples));
  }
  std::vector<int64_t> sizes = count % samples == 0 ? std::vector{samples, count / samples} : std::vector{count};
  if (!arrays.pixel_axes.empty()) {
    sizes = arrays.pixel_axes;
    sizes.insert(sizes.begin(), samples);
  }
  const Array labels = has_floats
                           ? dense_array(borrowed_bytes("targets", arrays.targets, arrays.owner), float_elements, sizes)
                           : dense_array(borrowed_bytes("labels", arrays.labels, arrays.owner),
                                         {ElementKind::signed_integer, sizeof(int)}, sizes);
  const bool wants_tags = arrays.loss.type == config::LossType::binary_cross_entropy;
  return with_labels(pair_arrays(std::move(images), labels, options,
                                 {.wants_targets = has_floats && !(wants_tags && !arrays.pixel_axes.empty()),
                                  .wants_tags = wants_tags,
                                  .ignore_index = arrays.loss.ignore_index}));
}

}  // namespace convoy::data
