#include "core/data/dataset.hpp"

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

}  // namespace convoy::data
