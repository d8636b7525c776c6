#pragma once

#include <memory>

#include "core/data/dataset.hpp"

namespace convoy::data {

// HWC pixels of 8 or 16 bits. Copies and crops share them.
struct Image {
  int height = 0, width = 0, channels = 0;
  int value_bytes = 1;
  size_t stride = 0;  // bytes from one row to the next
  std::shared_ptr<uint8_t[]> pixels;

  // The pixels are left unset.
  static Image allocate(int height, int width, int channels, int value_bytes);

  size_t pixel_bytes() const { return static_cast<size_t>(channels) * value_bytes; }
  template <typename Value = uint8_t>
  Value* row(int y) const {
    return reinterpret_cast<Value*>(pixels.get() + y * stride);
  }
  Image cropped(const Box& box) const;
};

// Of anything with a height and a width. All of it if `choose` is null.
Box chosen_part(const auto& image, const BoxChooser& choose) {
  return choose ? choose(image.height, image.width) : Box{0, 0, image.height, image.width};
}

// Of a whole gray or RGB image.
std::string encode_png(const Image& image);

// To 1 (gray) or 3 (RGB) channels, with Pillow's arithmetic.
Image with_channels(const Image& image, int channels);

// An image of 2 or 4 channels has alpha in the last, which its colours are not multiplied by.
inline bool has_alpha(const Image& image) { return image.channels % 2 == 0; }
bool is_opaque(const Image& image);
// Laid over the background. Without one, alpha is dropped.
Image without_alpha(const Image& image, const std::optional<config::Rgb>& background);

// The orientation in an EXIF block that starts with its TIFF header: 1 to 8, and 1 if it has none or is damaged.
int exif_orientation(std::string_view tiff);
Image upright(const Image& image, int orientation);

// `window` of the image as resized to height x width. Antialiased bilinear; at 8 bits it is Pillow's to the bit.
Image resized(const Image& image, int height, int width, const Box& window);

// Where fitted() puts an image of height x width: its size once resized, and the result's corner within that.
Box fitted_place(int height, int width, base::ImageShape shape, std::optional<int> shorter_side);

// With `shorter_side`, resized to it and cropped about the centre, over black if too small. Else resized to `shape`.
Image fitted(const Image& image, base::ImageShape shape, std::optional<int> shorter_side);

}  // namespace convoy::data
