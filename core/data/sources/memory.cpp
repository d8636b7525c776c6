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
  const ArrayImageOptions options{.layout = config::ArrayLayout::nchw};
  if (!arrays.labels.empty()) {
    const Array labels = dense_array(borrowed_bytes("labels", arrays.labels),
                                     {ElementKind::signed_integer, sizeof(int)}, {std::ssize(arrays.labels)});
    return with_labels(pair_arrays(std::move(images), labels, options, {}));
  }
  if (arrays.targets.empty()) return images_from_array(std::move(images), options);
  if (std::ssize(arrays.targets) % samples != 0) {
    throw base::InputError(
        fmt::format("{} target values cannot be shared equally among {} images", arrays.targets.size(), samples));
  }
  const Array targets = dense_array(borrowed_bytes("targets", arrays.targets), float_elements,
                                    {samples, std::ssize(arrays.targets) / samples});
  return with_labels(pair_arrays(std::move(images), targets, options, {.wants_targets = true}));
}

}  // namespace convoy::data
