// Windows and OS/2 bitmaps: a file header of 14 bytes, an info header that starts with its own size, colour masks or a
// palette, and rows that are padded to four bytes and usually run from the bottom up. All numbers are little-endian.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <cstring>

#include "core/data/images/decode.hpp"

namespace convoy::data {
namespace {

class BmpReader {
 public:
  explicit BmpReader(const FileBytes& file) : file_(file), header_bytes_(number(14, 4)) {
    const bool os2 = header_bytes_ == 12;
    if (!os2 && header_bytes_ < 40) file_.reject("the BMP image's header is damaged; replace or remove it");
    const int64_t width = os2 ? number(18, 2) : number(18, 4);
    const int64_t height = os2 ? static_cast<int32_t>(number(20, 2)) : static_cast<int32_t>(number(22, 4));
    top_down_ = height < 0;
    bits_ = number(os2 ? 24 : 28, 2);
    coding_ = os2 ? plain : number(30, 4);
    require_supported();
    check_claimed_size(file_, std::abs(height), width,
                       has_runs() ? most_compressed_pixels(file_) : 8 * file_.bytes.size() / bits_);
    read_masks();
    if (bits_ <= 8) read_palette(os2 ? 3 : 4, os2 ? 0 : number(46, 4));
    image_ = Image::allocate(static_cast<int>(std::abs(height)), static_cast<int>(width), masks_[3] != 0 ? 4 : 3, 1);
  }

  Image read() {
    has_runs() ? read_runs(number(10, 4)) : read_rows(number(10, 4));
    // Without masks, the fourth byte is alpha to some programs and padding, which they leave at 0, to others.
    return coding_ == plain && !any_alpha_ ? without_alpha(image_, std::nullopt) : image_;
  }

 private:
  static constexpr uint32_t plain = 0, runs_of_8 = 1, runs_of_4 = 2, masked = 3, masked_with_alpha = 6;

  std::string_view bytes(uint64_t at, uint64_t count) const {
    if (at + count > file_.bytes.size()) file_.reject("the BMP image is truncated; replace or remove it");
    return file_.bytes.substr(at, count);
  }
  uint32_t number(uint64_t at, size_t count) const {
    return static_cast<uint32_t>(read_unsigned(bytes(at, count), false));
  }

  bool has_runs() const { return coding_ == runs_of_8 || coding_ == runs_of_4; }
  bool has_masks() const { return coding_ == masked || coding_ == masked_with_alpha; }

  void require_supported() const {
    if (coding_ == plain && (bits_ == 24 || (std::has_single_bit(bits_) && bits_ <= 32))) return;
    if (has_runs() && bits_ == (coding_ == runs_of_8 ? 8 : 4)) return;
    if (has_masks() && (bits_ == 16 || bits_ == 24 || bits_ == 32)) return;
    file_.reject(
        fmt::format("a BMP image of {} bits with compression {} is not supported; convert it to PNG", bits_, coding_));
  }

  void read_masks() {
    if (has_masks()) {
      const bool alpha = coding_ == masked_with_alpha || header_bytes_ >= 56;
      masks_ = {number(54, 4), number(58, 4), number(62, 4), alpha ? number(66, 4) : 0};
    } else if (bits_ == 16) {
      masks_ = {0x7c00, 0x3e0, 0x1f, 0};
    } else {
      masks_ = {0xff0000, 0xff00, 0xff, bits_ == 32 ? 0xff000000 : 0};
    }
  }

  void read_palette(uint64_t entry_bytes, uint32_t count) {
    const uint64_t start = uint64_t{14} + header_bytes_, end = number(10, 4);
    if (count == 0 || count > 1U << bits_) count = 1U << bits_;
    // Some writers store fewer colours than they announce.
    if (end > start) count = std::min<uint64_t>(count, (end - start) / entry_bytes);
    for (uint32_t index = 0; index < count; ++index) palette_[index] = number(start + index * entry_bytes, 3);
  }

  // A palette's index among packed ones, or a whole pixel.
  uint32_t value_at(std::string_view row, uint64_t x) const {
    if (bits_ > 8) return static_cast<uint32_t>(read_unsigned(row.substr(x * bits_ / 8, bits_ / 8), false));
    return (static_cast<uint8_t>(row[x * bits_ / 8]) >> (8 - bits_ - x * bits_ % 8)) & ((1U << bits_) - 1);
  }

  static uint8_t scaled(uint32_t pixel, uint32_t mask) {
    if (mask == 0) return 0;
    const int shift = std::countr_zero(mask);
    return mask >> shift == 255 ? pixel >> shift
                                : uint64_t{pixel & mask} * 255 / mask;  // the usual case needs no division
  }

  void put(int64_t y, int64_t x, uint32_t value) {
    if (y >= image_.height || x >= image_.width) return;
    uint8_t* const out = image_.row(static_cast<int>(top_down_ ? y : image_.height - 1 - y)) + x * image_.channels;
    const uint32_t pixel = bits_ <= 8 ? palette_[value] : value;
    for (int c = 0; c < image_.channels; ++c) out[c] = scaled(pixel, masks_[c]);
    any_alpha_ = any_alpha_ || (pixel & masks_[3]) != 0;
  }

  void read_rows(uint64_t start) {
    const int64_t row_bytes = base::ceil_div(int64_t{image_.width} * bits_, 8);
    for (int y = 0; y < image_.height; ++y) {
      const std::string_view row = bytes(start + y * base::round_up(row_bytes, 4), row_bytes);
      for (int x = 0; x < image_.width; ++x) put(y, x, value_at(row, x));
    }
  }

  void fill_with_first_colour() {
    put(top_down_ ? 0 : image_.height - 1, 0, 0);
    const size_t all = image_.stride * image_.height;
    for (size_t filled = image_.pixel_bytes(); filled < all; filled *= 2) {
      std::memcpy(image_.row(0) + filled, image_.row(0), std::min(filled, all - filled));
    }
  }

  // Pairs of bytes: a count and the value to repeat, or 0 and a command. Pixels that are passed over get colour 0.
  void read_runs(uint64_t at) {
    constexpr uint32_t end_of_row = 0, end_of_image = 1, move = 2;
    fill_with_first_colour();
    for (int64_t y = 0, x = 0; y < image_.height;) {
      const uint32_t count = number(at, 1), command = number(at + 1, 1);
      at += 2;
      if (count > 0) {
        for (uint32_t step = 0; step < count; ++step) put(y, x++, value_at(bytes(at - 1, 1), step % (8 / bits_)));
      } else if (command == end_of_row) {
        x = 0;
        ++y;
      } else if (command == end_of_image) {
        return;
      } else if (command == move) {
        x += number(at++, 1);
        y += number(at++, 1);
      } else {
        const std::string_view literal = bytes(at, base::round_up(int64_t{command} * bits_, 16) / 8);
        for (uint32_t step = 0; step < command; ++step) put(y, x++, value_at(literal, step));
        at += literal.size();
      }
    }
  }

  const FileBytes& file_;
  uint32_t header_bytes_, bits_ = 0, coding_ = plain;
  bool top_down_ = false, any_alpha_ = false;
  std::array<uint32_t, 4> masks_{};  // red, green, blue and alpha
  std::array<uint32_t, 256> palette_{};
  Image image_;
};

}  // namespace

Image decode_bmp(const FileBytes& file, const BoxChooser& choose) {
  return upright_part(BmpReader(file).read(), 1, choose);
}

}  // namespace convoy::data
