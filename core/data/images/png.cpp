#include <fmt/core.h>
#include <png.h>

#include <cstdio>
#include <cstring>

#include "core/base/error.hpp"
#include "core/data/images/decode.hpp"
#include "core/data/limits.hpp"

namespace convoy::data {
namespace {

class PngReader {
 public:
  explicit PngReader(const FileBytes& file)
      : file_(file),
        unread_(file.bytes),
        png_(png_create_read_struct(PNG_LIBPNG_VER_STRING, this, fail, [](png_structp, png_const_charp) {})),
        info_(png_create_info_struct(png_)) {}
  PngReader(const PngReader&) = delete;
  PngReader& operator=(const PngReader&) = delete;
  ~PngReader() { png_destroy_read_struct(&png_, &info_, nullptr); }

  Image read(const BoxChooser& choose, bool as_colours) {
    if (info_ == nullptr) throw std::bad_alloc();
    guarded([&] { read_header(); });
    const png_uint_32 height = png_get_image_height(png_, info_), width = png_get_image_width(png_, info_);
    const uint64_t pixel_bits = uint64_t{png_get_bit_depth(png_, info_)} * png_get_channels(png_, info_);
    check_claimed_size(file_, height, width, file_.bytes.size() * max_deflate_ratio * 8 / pixel_bits);
    int passes = 1;
    guarded([&] {
      (as_colours ? png_set_expand : png_set_packing)(png_);
      png_set_swap(png_);
      passes = png_set_interlace_handling(png_);
      png_read_update_info(png_, info_);
    });
    const Image image = Image::allocate(static_cast<int>(height), static_cast<int>(width),
                                        png_get_channels(png_, info_), png_get_bit_depth(png_, info_) / 8);
    guarded([&] {
      for (int row = 0; row < passes * image.height; ++row) png_read_row(png_, image.row(row % image.height), nullptr);
      png_read_end(png_, info_);
    });
    return upright_part(image, find_orientation(), choose);
  }

 private:
  static void fail(png_structp png, png_const_charp cause) {
    auto& self = *static_cast<PngReader*>(png_get_error_ptr(png));
    std::snprintf(self.cause_, sizeof self.cause_, "%s", cause);
    png_longjmp(png, 1);
  }

  static void supply(png_structp png, png_bytep out, size_t count) {
    auto& self = *static_cast<PngReader*>(png_get_io_ptr(png));
    self.ran_out_ = count > self.unread_.size();
    if (self.ran_out_) png_longjmp(png, 1);
    std::memcpy(out, self.unread_.data(), count);
    self.unread_.remove_prefix(count);
  }

  // libpng reports by longjmp, which runs no destructor, so `calls` must own nothing.
  void guarded(const auto& calls) {
    if (setjmp(png_jmpbuf(png_)) == 0) return calls();
    if (ran_out_) file_.reject("the PNG image is truncated; replace or remove it");
    file_.reject(fmt::format("the PNG image cannot be decoded ({}); replace or remove it", cause_));
  }

  void read_header() {
    png_set_read_fn(png_, this, supply);
    // Left to itself, libpng inflates text and profiles, and allocates whatever length an eXIf chunk claims.
    png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
    png_read_info(png_, info_);
  }

  // After the signature, each chunk is a length (4 bytes), a type (4), its data and a checksum (4).
  int find_orientation() const {
    const std::string_view bytes = file_.bytes;
    for (size_t at = 8; at + 8 <= bytes.size();) {
      const size_t length = read_unsigned(bytes.substr(at, 4), true);
      if (bytes.substr(at + 4, 4) == "eXIf") return exif_orientation(bytes.substr(at + 8, length));
      at += length + 12;
    }
    return 1;
  }

  const FileBytes& file_;
  std::string_view unread_;
  bool ran_out_ = false;
  char cause_[200] = "";
  png_structp png_;
  png_infop info_;
};

}  // namespace

Image decode_png(const FileBytes& file, const BoxChooser& choose) { return PngReader(file).read(choose, true); }

Image decode_png_numbers(const FileBytes& file) { return PngReader(file).read(nullptr, false); }

std::string encode_png(const Image& image) {
  png_image png{.version = PNG_IMAGE_VERSION,
                .width = static_cast<png_uint_32>(image.width),
                .height = static_cast<png_uint_32>(image.height),
                .format = (image.channels == 3 ? PNG_FORMAT_FLAG_COLOR : 0) |
                          (image.value_bytes == 2 ? PNG_FORMAT_FLAG_LINEAR : 0)};
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(png);
  std::string bytes(size, '\0');
  if (png_image_write_to_memory(&png, bytes.data(), &size, 0, image.row(0), 0, nullptr) == 0) {
    throw base::RunError(fmt::format("a PNG image cannot be encoded: {}", static_cast<const char*>(png.message)));
  }
  bytes.resize(size);
  return bytes;
}

}  // namespace convoy::data
