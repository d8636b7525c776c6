#include "core/data/dataset.hpp"

#include <algorithm>
#include <stdexcept>

namespace convoy::data {

size_t DatasetInfo::stored_bytes() const {
  constexpr size_t sizes[] = {1, 2, 4};
  return static_cast<size_t>(shape.count()) * sizes[static_cast<int>(pixel_type)];
}

void Dataset::read_stored(int64_t index, std::span<std::byte> pixels) const {
  if (info().pixel_type != PixelType::f32) throw std::logic_error("a dataset of integers must override read_stored");
  read_image(index, {reinterpret_cast<float*>(pixels.data()), pixels.size() / sizeof(float)});
}

void Dataset::read_crop(int64_t, const BoxChooser&, std::span<std::byte>) const {
  throw std::logic_error("a dataset that has originals must override read_crop");
}

void Dataset::read_or_stage(int64_t index, const BoxChooser& choose, StagingRow&, std::span<std::byte> pixels) const {
  choose ? read_crop(index, choose, pixels) : read_stored(index, pixels);
}

void Dataset::read_target_crop(int64_t, const Crop&, std::span<float>) const {
  throw std::logic_error("a dataset that has originals and masks must override read_target_crop");
}

void read_as_floats(const Dataset& dataset, int64_t index, std::span<float> target) {
  if (!dataset.info().target.is_label()) return dataset.read_target(index, target);
  const int label = dataset.label(index);
  const bool is_one_hot = target.size() > 1 && label != config::no_class;
  std::ranges::fill(target, is_one_hot ? 0.0F : static_cast<float>(label));
  if (is_one_hot) target[label] = 1;
}

OpenOptions options_for(const config::LossSpec& loss) {
  return {.wants_targets = is_regression(loss.type),
          .wants_tags = loss.type == config::LossType::binary_cross_entropy,
          .ignore_index = loss.ignore_index};
}

}  // namespace convoy::data
