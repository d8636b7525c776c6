#include "launcher/pictures/lettering.hpp"

#include <algorithm>

#include "core/base/text.hpp"

namespace convoy::launcher {
namespace {

// A glyph has a byte for each of its seven rows, from the top, and a bit for each of its five columns.
constexpr std::string_view letters = "abcdefghijklmnopqrstuvwxyz0123456789 .,:-+_/%[]()?";
constexpr uint64_t glyphs[] = {
    0x0e11111f111111, 0x1e11111e11111e, 0x0f10101010100f, 0x1e11111111111e, 0x1f10101e10101f, 0x1f10101e101010,
    0x0f10101311110f, 0x1111111f111111, 0x0e04040404040e, 0x0101010101110e, 0x11121418141211, 0x1010101010101f,
    0x111b1515111111, 0x11191915131311, 0x0e11111111110e, 0x1e11111e101010, 0x0e11111115120d, 0x1e11111e121111,
    0x0f10100e01011e, 0x1f040404040404, 0x1111111111110e, 0x111111110a0a04, 0x11111115151b11, 0x11110a040a1111,
    0x11110a04040404, 0x1f01020408101f, 0x0e11131519110e, 0x040c040404040e, 0x0e11010608101f, 0x1e01010e01011e,
    0x1212121f020202, 0x1f101e0101011e, 0x0e10101e11110e, 0x1f010202040404, 0x0e11110e11110e, 0x0e11110f01010e,
    0x00000000000000, 0x00000000000004, 0x00000000000408, 0x00040000000400, 0x0000000e000000, 0x0004041f040400,
    0x0000000000001f, 0x01020204080810, 0x191a0204080b13, 0x0c08080808080c, 0x06020202020206, 0x02040808080402,
    0x08040202020408, 0x0e110106040004};
static_assert(std::size(glyphs) == letters.size());

}  // namespace

void draw_text(std::string_view text, int scale, const data::Image& line) {
  int left = 0;
  for (const char letter : base::lower_case(text)) {
    const bool continues_a_letter = (letter & 0xc0) == 0x80;
    if (continues_a_letter) continue;
    if (left + letter_width * scale > line.width) return;
    const uint64_t glyph = glyphs[std::min(letters.find(letter), letters.size() - 1)];
    for (int y = 0; y < 7 * scale; ++y) {
      for (int x = 0; x < 5 * scale; ++x) {
        if ((glyph >> (8 * (6 - y / scale) + 4 - x / scale) & 1) == 0) continue;
        std::fill_n(line.row(y + 2 * scale) + (left + x) * line.pixel_bytes(), line.channels, 0);
      }
    }
    left += letter_width * scale;
  }
}

}  // namespace convoy::launcher
