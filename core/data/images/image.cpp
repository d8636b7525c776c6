#include "core/data/images/image.hpp"

#include <cstring>
#include <limits>

#include "core/data/file_bytes.hpp"

namespace convoy::data {
namespace {

template <typename Value>
void convert_channels(const Image& from, const Image& to) {
  const int width = from.width;
  for (int y = 0; y < from.height; ++y) {
    const Value* in = from.row<Value>(y);
    Value* out = to.row<Value>(y);
    if (to.channels == 3) {
      for (int x = 0; x < width; ++x, out += 3) out[0] = out[1] = out[2] = in[x];
    } else {
      for (int x = 0; x < width; ++x, in += 3)
        out[x] = (in[0] * 19595U + in[1] * 38470U + in[2] * 7471U + 0x8000) >> 16;
    }
  }
}

template <typename Value>
bool has_full_alpha(const Image& image) {
  for (int y = 0; y < image.height; ++y) {
    const Value* alpha = image.row<Value>(y) + image.channels - 1;
    for (int64_t x = 0; x < image.width; ++x) {
      if (alpha[x * image.channels] != std::numeric_limits<Value>::max()) return false;
    }
  }
  return true;
}

template <typename Value>
void lay_over(const Image& from, const std::optional<config::Rgb>& background, const Image& to) {
  constexpr uint32_t full = std::numeric_limits<Value>::max();
  const config::Rgb under = background.value_or(config::Rgb{});
  const int colours = from.channels - 1;
  for (int y = 0; y < from.height; ++y) {
    const Value* in = from.row<Value>(y);
    Value* out = to.row<Value>(y);
    for (int x = 0; x < from.width; ++x, in += from.channels) {
      const uint32_t alpha = background ? in[colours] : full;
      for (int c = 0; c < to.channels; ++c) {
        *out++ = (in[colours == 1 ? 0 : c] * alpha + under[c] * (full / 255) * (full - alpha) + full / 2) / full;
      }
    }
  }
}

}  // namespace

Image Image::allocate(int height, int width, int channels, int value_bytes) {
  const size_t stride = static_cast<size_t>(width) * channels * value_bytes;
  return {height, width, channels, value_bytes, stride, std::shared_ptr<uint8_t[]>(new uint8_t[stride * height])};
}

Image Image::cropped(const Box& box) const {
  return {box.height, box.width, channels, value_bytes, stride, {pixels, row(box.top) + box.left * pixel_bytes()}};
}

Image with_channels(const Image& image, int channels) {
  if (image.channels == channels) return image;
  Image converted = Image::allocate(image.height, image.width, channels, image.value_bytes);
  (image.value_bytes == 1 ? convert_channels<uint8_t> : convert_channels<uint16_t>)(image, converted);
  return converted;
}

bool is_opaque(const Image& image) {
  return !has_alpha(image) || (image.value_bytes == 1 ? has_full_alpha<uint8_t> : has_full_alpha<uint16_t>)(image);
}

Image without_alpha(const Image& image, const std::optional<config::Rgb>& background) {
  if (!has_alpha(image)) return image;
  Image flat = Image::allocate(image.height, image.width, background ? 3 : image.channels - 1, image.value_bytes);
  (image.value_bytes == 1 ? lay_over<uint8_t> : lay_over<uint16_t>)(image, background, flat);
  return flat;
}

int exif_orientation(std::string_view tiff) {
  if (!tiff.starts_with("II") && !tiff.starts_with("MM")) return 1;
  const auto number = [&](uint64_t at, size_t bytes) {
    return at + bytes <= tiff.size() ? read_unsigned(tiff.substr(at, bytes), tiff[0] == 'M') : 0;
  };
  // A directory is a count, then entries of a tag (2 bytes), a type (2), a count (4) and a value (4).
  constexpr uint64_t entry_bytes = 12, orientation_tag = 0x112, long_type = 4;
  const uint64_t directory = number(4, 4), entries = number(directory, 2);
  for (uint64_t entry = 0; entry < entries; ++entry) {
    const uint64_t at = directory + 2 + entry * entry_bytes;
    if (number(at, 2) != orientation_tag) continue;
    const uint64_t value = number(at + 8, number(at + 2, 2) == long_type ? 4 : 2);
    return value >= 1 && value <= 8 ? static_cast<int>(value) : 1;
  }
  return 1;
}

Image upright(const Image& image, int orientation) {
  if (orientation == 1) return image;
  const bool transposed = orientation >= 5;
  const bool from_right = orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8;
  const bool from_bottom = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  const auto pixel = static_cast<ptrdiff_t>(image.pixel_bytes());
  const uint8_t* const corner =
      image.row(from_bottom ? image.height - 1 : 0) + (from_right ? image.width - 1 : 0) * pixel;
  ptrdiff_t across = from_right ? -pixel : pixel;
  ptrdiff_t down = static_cast<ptrdiff_t>(image.stride) * (from_bottom ? -1 : 1);
  if (transposed) std::swap(across, down);
  Image turned = Image::allocate(transposed ? image.width : image.height, transposed ? image.height : image.width,
                                 image.channels, image.value_bytes);
  for (int y = 0; y < turned.height; ++y) {
    uint8_t* const out = turned.row(y);
    for (int x = 0; x < turned.width; ++x) std::memcpy(out + x * pixel, corner + y * down + x * across, pixel);
  }
  return turned;
}

}  // namespace convoy::data
