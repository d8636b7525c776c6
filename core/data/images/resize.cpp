// A pass along each axis, each rounded to the pixels' depth, with weights in fixed point. The order of the passes and
// the roundings are Pillow 13's, as most published weights were trained on Pillow's output.

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "core/data/images/filter.hpp"
#include "core/data/images/image.hpp"

namespace convoy::data {
namespace {

template <typename Value>
using Sum = std::conditional_t<sizeof(Value) == 1, uint32_t, uint64_t>;

constexpr uint32_t one_half = 1 << (weight_bits - 1);

template <typename Value>
Value to_value(Sum<Value> sum) {
  return static_cast<Value>(std::min<Sum<Value>>(sum >> weight_bits, std::numeric_limits<Value>::max()));
}

template <typename Value, int channels>
Image resize_across(const Image& image, const Filter& filter) {
  const int width = static_cast<int>(filter.first.size()), taps = filter.taps;
  const int* const first = filter.first.data();
  Image result = Image::allocate(image.height, width, channels, sizeof(Value));
  for (int y = 0; y < image.height; ++y) {
    const Value* const row = image.row<Value>(y);
    Value* out = result.row<Value>(y);
    const uint32_t* weight = filter.weights.data();
    for (int x = 0; x < width; ++x) {
      Sum<Value> sums[channels];
      std::fill_n(sums, channels, one_half);
      const Value* in = row + static_cast<size_t>(first[x]) * channels;
      for (int tap = 0; tap < taps; ++tap, ++weight) {
        for (Sum<Value>& sum : sums) sum += Sum<Value>{*in++} * *weight;
      }
      for (const Sum<Value> sum : sums) *out++ = to_value<Value>(sum);
    }
  }
  return result;
}

template <typename Value>
Image resize_down(const Image& image, const Filter& filter) {
  Image result = Image::allocate(static_cast<int>(filter.first.size()), image.width, image.channels, sizeof(Value));
  const size_t count = static_cast<size_t>(image.width) * image.channels;
  std::vector<Sum<Value>> line(count);
  Sum<Value>* const sums = line.data();
  for (int y = 0; y < result.height; ++y) {
    std::fill_n(sums, count, one_half);
    for (int tap = 0; tap < filter.taps; ++tap) {
      const Sum<Value> weight = filter.weights[static_cast<size_t>(y) * filter.taps + tap];
      const Value* const in = image.row<Value>(filter.first[y] + tap);
      for (size_t at = 0; weight != 0 && at < count; ++at) sums[at] += in[at] * weight;
    }
    std::transform(sums, sums + count, result.row<Value>(y), [](Sum<Value> sum) { return to_value<Value>(sum); });
  }
  return result;
}

template <typename Value>
Image resize_values(Image image, int height, int width, const Box& window) {
  const Filter down = make_filter(image.height, height, window.top, window.height);
  const Filter across = make_filter(image.width, width, window.left, window.width);
  const bool down_first = resizes_down_first(image.height - height, image.width - width);
  image = image.cropped({down.begin, across.begin, down.count, across.count});
  if (down_first) image = resize_down<Value>(image, down);
  if (across.taps > 0) image = (image.channels == 1 ? resize_across<Value, 1> : resize_across<Value, 3>)(image, across);
  return down_first || down.taps == 0 ? image : resize_down<Value>(image, down);
}

// torchvision's: the odd pixel goes by Python's rounding when cropping, and to the end when padding.
int centred_start(int have, int want) {
  return have < want ? (have - want) / 2 : static_cast<int>(std::nearbyint((have - want) / 2.0));
}

}  // namespace

Image resized(const Image& image, int height, int width, const Box& window) {
  return (image.value_bytes == 1 ? resize_values<uint8_t> : resize_values<uint16_t>)(image, height, width, window);
}

Box fitted_place(int height, int width, base::ImageShape shape, std::optional<int> shorter_side) {
  if (!shorter_side) return {0, 0, shape.height, shape.width};
  const auto scaled = [&](int64_t side) {
    constexpr int64_t longest = std::numeric_limits<int>::max();
    return static_cast<int>(std::min(longest, side * *shorter_side / std::min(height, width)));
  };
  return {centred_start(scaled(height), shape.height), centred_start(scaled(width), shape.width), scaled(height),
          scaled(width)};
}

Image fitted(const Image& image, base::ImageShape shape, std::optional<int> shorter_side) {
  const auto [top, left, height, width] = fitted_place(image.height, image.width, shape, shorter_side);
  const Box window{std::max(top, 0), std::max(left, 0), std::min(height, shape.height), std::min(width, shape.width)};
  Image part = resized(image, height, width, window);
  if (part.height == shape.height && part.width == shape.width) return part;
  Image whole = Image::allocate(shape.height, shape.width, image.channels, image.value_bytes);
  std::memset(whole.row(0), 0, whole.stride * whole.height);
  const Image inside = whole.cropped({window.top - top, window.left - left, part.height, part.width});
  for (int y = 0; y < part.height; ++y) std::memcpy(inside.row(y), part.row(y), part.width * part.pixel_bytes());
  return whole;
}

}  // namespace convoy::data
