// kernels/data/jpeg/colours.cl has the same arithmetic.

#include "core/data/images/row_layout.hpp"

#include <algorithm>
#include <utility>
#include <vector>

namespace convoy::data {
namespace {

int16_t with_fraction(int luma, int fraction) {
  return std::clamp<int16_t>(static_cast<int16_t>(luma + ((fraction + 32768) >> 16)), 0, 255);
}

// One line of Cb or Cr for the part's pixels, about 0. It starts at an even pixel.
void upsample(const uint8_t* nearer, const uint8_t* further, const RowLayout& layout, const Box& part, int16_t* out) {
  // Rounding alternates between columns, so that it has no bias.
  const int even_rounding = layout.luma_down == 2 ? 8 : 4, odd_rounding = layout.luma_down == 2 ? 7 : 8;
  const int first = part.left / 2, end = (part.left + part.width + 1) / 2, last = layout.chroma_width() - 1;
  const auto column = [&](int at) { return 3 * nearer[at] + further[at]; };
  int before = column(std::max(first - 1, 0)), own = column(first);
  for (int at = first; at < end; ++at) {
    const int after = column(std::min(at + 1, last));
    *out++ = static_cast<int16_t>(((3 * own + before + even_rounding) >> 4) - 128);
    *out++ = static_cast<int16_t>(((3 * own + after + odd_rounding) >> 4) - 128);
    before = std::exchange(own, after);
  }
}

// In separate loops, so that the compiler vectorises the arithmetic.
void convert_line(const uint8_t* luma, int16_t* blue, int16_t* red, int16_t* green, int width, uint8_t* out) {
  for (int x = 0; x < width; ++x) {
    green[x] = with_fraction(luma[x], -22554 * blue[x] - 46802 * red[x]);
    red[x] = with_fraction(luma[x], 91881 * red[x]);
    blue[x] = with_fraction(luma[x], 116130 * blue[x]);
  }
  for (int x = 0; x < width; ++x) {
    for (const int16_t* channel : {red, green, blue}) *out++ = static_cast<uint8_t>(channel[x]);
  }
}

}  // namespace

size_t RowLayout::row_bytes() const {
  return has_planes() ? size_t{1} * luma_down * width + size_t{2} * chroma_width()
                      : size_t{1} * width * channels * value_bytes;
}

RowLayout::Range RowLayout::rows_under(const Box& part) const {
  if (luma_down != 2) return {part.top, part.height};
  const int first = std::max(part.top - 1, 0) / 2;
  return {first, std::min(part.top + part.height, height - 1) / 2 + 1 - first};
}

Image ImageRows::pixels(const Box& part) const {
  if (!layout.has_planes()) {
    const Image band{part.height, layout.width, layout.channels, layout.value_bytes, stride, {bytes, row(part.top)}};
    return band.cropped({0, part.left, part.height, part.width});
  }
  Image rgb = Image::allocate(part.height, part.width, 3, 1);
  std::vector<int16_t> blue(part.width + 2), red(blue), green(blue);
  const int down = layout.luma_down, skipped = part.left % 2;
  const size_t blue_start = size_t{1} * down * layout.width, red_start = blue_start + layout.chroma_width();
  for (int y = part.top; y < part.top + part.height; ++y) {
    const uint8_t* const nearer = row(y / down);
    const uint8_t* const further = down == 1 ? nearer : row(std::clamp(y / 2 + y % 2 * 2 - 1, 0, layout.rows() - 1));
    upsample(nearer + blue_start, further + blue_start, layout, part, blue.data());
    upsample(nearer + red_start, further + red_start, layout, part, red.data());
    convert_line(nearer + size_t{1} * (y % down) * layout.width + part.left, &blue[skipped], &red[skipped],
                 green.data(), part.width, rgb.row(y - part.top));
  }
  return rgb;
}

}  // namespace convoy::data
