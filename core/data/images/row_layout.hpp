#pragma once

#include "core/data/images/image.hpp"

namespace convoy::data {

// How an image lies in rows. They hold its pixels, or else a JPEG's Y, Cb and Cr before upsampling, which give the same
// pixels from as little as half the bytes. Such a row is `luma_down` lines of Y, a line of Cb and a line of Cr, the
// last two half as wide.
struct RowLayout {
  int32_t height = 0, width = 0, channels = 0, value_bytes = 0;
  int32_t luma_down = 0;  // 0 for pixels

  static RowLayout of(const Image& image) { return {image.height, image.width, image.channels, image.value_bytes}; }

  bool has_planes() const { return luma_down > 0; }
  int chroma_width() const { return (width + 1) / 2; }
  int rows() const { return luma_down == 2 ? (height + 1) / 2 : height; }
  size_t row_bytes() const;

  struct Range {
    int first = 0, count = 0;
  };
  Range rows_under(const Box& part) const;
};

// Some of an image's rows.
struct ImageRows {
  RowLayout layout;
  int first = 0;
  size_t stride = 0;
  std::shared_ptr<uint8_t[]> bytes;

  static ImageRows of(const Image& image) { return {RowLayout::of(image), 0, image.stride, image.pixels}; }

  uint8_t* row(int number) const { return bytes.get() + (number - first) * stride; }
  // It needs layout.rows_under(part). Planes become libjpeg's pixels, to the bit.
  Image pixels(const Box& part) const;
};

}  // namespace convoy::data
