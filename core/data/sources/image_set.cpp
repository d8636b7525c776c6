#include "core/data/sources/image_set.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/data/limits.hpp"

namespace convoy::data {
namespace {

template <typename Integer>
void read_scaled(const Dataset& dataset, int64_t index, std::span<float> pixels) {
  std::vector<Integer> stored(pixels.size());
  dataset.read_stored(index, std::as_writable_bytes(std::span(stored)));
  std::transform(stored.begin(), stored.end(), pixels.begin(),
                 [](Integer value) { return static_cast<float>(value) / std::numeric_limits<Integer>::max(); });
}

}  // namespace

void ImageSet::read_image(int64_t index, std::span<float> pixels) const {
  switch (info_.pixel_type) {
    case PixelType::u8:
      return read_scaled<uint8_t>(*this, index, pixels);
    case PixelType::u16:
      return read_scaled<uint16_t>(*this, index, pixels);
    case PixelType::f32:
      return read_stored(index, std::as_writable_bytes(pixels));
  }
}

base::ImageShape checked_shape(const std::string& place, int64_t channels, int64_t height, int64_t width) {
  const std::vector<int64_t> sizes{channels, height, width};
  if (std::min({channels, height, width}) < 1) {
    throw base::InputError(fmt::format("{}: a sample of shape {} is empty", place, base::format_shape(sizes)));
  }
  if (channels > max_sample_values / height / width) {
    throw base::InputError(fmt::format("{}: a sample of shape {} is beyond the limit of {} values", place,
                                       base::format_shape(sizes), max_sample_values));
  }
  return {static_cast<int>(channels), static_cast<int>(height), static_cast<int>(width)};
}

}  // namespace convoy::data
