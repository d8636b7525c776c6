#include "core/data/images/decode.hpp"

#ifdef CONVOY_HAS_TIFF

#include <fmt/core.h>
#include <tiffio.h>

#include <algorithm>
#include <cstdarg>
#include <cstdio>
#include <cstring>
#include <limits>

namespace convoy::data {
namespace {

template <typename Value>
void divide_by_alpha(const Image& image) {
  constexpr uint32_t full = std::numeric_limits<Value>::max();
  const int colours = image.channels - 1;
  Value* pixel = image.row<Value>(0);
  for (int64_t left = int64_t{image.height} * image.width; left > 0; --left, pixel += image.channels) {
    for (int c = 0; c < colours && pixel[colours] != 0; ++c)
      pixel[c] = std::min(full, pixel[c] * full / pixel[colours]);
  }
}

class TiffReader {
 public:
  explicit TiffReader(const FileBytes& file) : file_(file) {
    const std::unique_ptr<TIFFOpenOptions, void (*)(TIFFOpenOptions*)> options(TIFFOpenOptionsAlloc(),
                                                                               TIFFOpenOptionsFree);
    if (!options) throw std::bad_alloc();
    TIFFOpenOptionsSetMaxSingleMemAlloc(options.get(), static_cast<tmsize_t>(8 * most_compressed_pixels(file)));
    TIFFOpenOptionsSetErrorHandlerExtR(options.get(), keep_cause, this);
    TIFFOpenOptionsSetWarningHandlerExtR(
        options.get(), [](TIFF*, void*, const char*, const char*, va_list) { return 1; }, nullptr);
    tiff_.reset(TIFFClientOpenExt(
        "TIFF", "r", this, supply, [](thandle_t, void*, tmsize_t) { return tmsize_t{-1}; }, seek,
        [](thandle_t) { return 0; }, [](thandle_t reader) { return toff_t{self(reader).file_.bytes.size()}; }, nullptr,
        nullptr, options.get()));
    require(tiff_ != nullptr);
  }
  TiffReader(const TiffReader&) = delete;
  TiffReader& operator=(const TiffReader&) = delete;

  Image read(const BoxChooser& choose, const Remark& remark) {
    height_ = field<uint32_t>(TIFFTAG_IMAGELENGTH);
    width_ = field<uint32_t>(TIFFTAG_IMAGEWIDTH);
    samples_ = field(TIFFTAG_SAMPLESPERPIXEL);
    const uint16_t bits = field(TIFFTAG_BITSPERSAMPLE), photometric = field(TIFFTAG_PHOTOMETRIC);
    if (bits == 0 || bits > 16 || field(TIFFTAG_SAMPLEFORMAT) != SAMPLEFORMAT_UINT) {
      file_.reject(
          "the TIFF image holds floats, signed or 32-bit values, which have no set scale; save it with 8 or 16 "
          "unsigned bits, or in an .npy array");
    }
    const bool gray = photometric == PHOTOMETRIC_MINISBLACK;
    if (samples_ > (gray ? 2 : 4)) {
      file_.reject(
          fmt::format("the TIFF image has {} bands; save gray or RGB, or all of them in an .npy array", samples_));
    }
    const bool compressed = field(TIFFTAG_COMPRESSION) != COMPRESSION_NONE;
    check_claimed_size(file_, height_, width_, compressed ? most_compressed_pixels(file_) : 8 * file_.bytes.size());
    const uint16_t orientation = std::clamp<uint16_t>(field(TIFFTAG_ORIENTATION), 1, 8);
    const bool as_stored = (bits == 8 || bits == 16) && (gray || (photometric == PHOTOMETRIC_RGB && samples_ >= 3));
    const Image image = as_stored ? read_samples(bits / 8) : read_as_rgba(orientation);
    if (has_another_page()) remark("this TIFF file has several pages, and only the first is read");
    return upright_part(image, orientation, choose);
  }

 private:
  static TiffReader& self(void* reader) { return *static_cast<TiffReader*>(reader); }

  static int keep_cause(TIFF*, void* reader, const char*, const char* format, va_list values) {
    std::vsnprintf(self(reader).cause_, sizeof cause_, format, values);
    return 1;
  }

  static tmsize_t supply(thandle_t reader, void* out, tmsize_t count) {
    const std::string_view bytes = self(reader).file_.bytes;
    uint64_t& position = self(reader).position_;
    const size_t copied = position < bytes.size() ? bytes.copy(static_cast<char*>(out), count, position) : 0;
    position += copied;
    return static_cast<tmsize_t>(copied);
  }

  static toff_t seek(thandle_t reader, toff_t offset, int origin) {
    uint64_t& position = self(reader).position_;
    return position = offset + (origin == SEEK_SET   ? 0
                                : origin == SEEK_CUR ? position
                                                     : self(reader).file_.bytes.size());
  }

  void require(bool holds) const {
    if (!holds)
      file_.reject(fmt::format("the TIFF image is truncated or cannot be decoded ({}); replace or remove it", cause_));
  }

  template <typename Value = uint16_t>
  Value field(uint32_t tag) const {
    Value value = 0;
    TIFFGetFieldDefaulted(tiff_.get(), tag, &value);
    return value;
  }

  // Gray and RGB keep their 16 bits and their alpha this way, which libtiff's conversion to RGBA would not.
  Image read_samples(int value_bytes) const {
    Image image = Image::allocate(static_cast<int>(height_), static_cast<int>(width_), samples_, value_bytes);
    const bool planar = field(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE;
    for (int plane = 0; plane < (planar ? samples_ : 1); ++plane) {
      read_plane(image, plane, planar ? value_bytes : image.pixel_bytes());
    }
    if (!has_alpha(image)) return image;
    uint16_t extras = 0, *kinds = nullptr;
    TIFFGetFieldDefaulted(tiff_.get(), TIFFTAG_EXTRASAMPLES, &extras, &kinds);
    const int kind = extras > 0 ? kinds[0] : EXTRASAMPLE_UNSPECIFIED;
    if (kind == EXTRASAMPLE_ASSOCALPHA)
      (value_bytes == 1 ? divide_by_alpha<uint8_t> : divide_by_alpha<uint16_t>)(image);
    return kind == EXTRASAMPLE_UNSPECIFIED ? without_alpha(image, std::nullopt) : image;
  }

  // A block is a tile, or a strip of whole rows. It has `step` bytes of each pixel.
  void read_plane(const Image& image, int plane, size_t step) const {
    TIFF* const tiff = tiff_.get();
    const bool tiled = TIFFIsTiled(tiff);
    const uint32_t rows =
        tiled ? field<uint32_t>(TIFFTAG_TILELENGTH) : std::min(height_, field<uint32_t>(TIFFTAG_ROWSPERSTRIP));
    const uint32_t columns = tiled ? field<uint32_t>(TIFFTAG_TILEWIDTH) : width_;
    check_claimed_size(file_, rows, columns, most_compressed_pixels(file_));
    std::vector<uint8_t> block(step * rows * columns);
    for (uint32_t top = 0; top < height_; top += rows) {
      for (uint32_t left = 0; left < width_; left += columns) {
        const tmsize_t filled =
            tiled
                ? TIFFReadEncodedTile(tiff, TIFFComputeTile(tiff, left, top, 0, plane), block.data(), std::ssize(block))
                : TIFFReadEncodedStrip(tiff, TIFFComputeStrip(tiff, top, plane), block.data(), std::ssize(block));
        const Image part = image.cropped({static_cast<int>(top), static_cast<int>(left),
                                          static_cast<int>(std::min(rows, height_ - top)),
                                          static_cast<int>(std::min(columns, width_ - left))});
        require(filled >= static_cast<tmsize_t>(step * columns * part.height));
        for (int y = 0; y < part.height; ++y) {
          const uint8_t* in = &block[step * columns * y];
          uint8_t* out = part.row(y) + plane * step;
          for (int x = 0; x < part.width; ++x, in += step, out += part.pixel_bytes()) std::memcpy(out, in, step);
        }
      }
    }
  }

  // Palettes, single bits, CMYK, YCbCr and the rest. Asking for the file's own orientation leaves the rows as they lie.
  Image read_as_rgba(int orientation) const {
    Image image = Image::allocate(static_cast<int>(height_), static_cast<int>(width_), 4, 1);
    std::memset(image.row(0), 0, image.stride * image.height);
    require(TIFFReadRGBAImageOriented(tiff_.get(), width_, height_, image.row<uint32_t>(0), orientation, 1));
    divide_by_alpha<uint8_t>(image);
    // libtiff drops the alpha beside a palette's index or an inverted gray.
    if (samples_ != 2 || field(TIFFTAG_BITSPERSAMPLE) != 8) return image;
    const Image stored = read_samples(1);
    for (size_t at = 0; has_alpha(stored) && at < size_t{height_} * width_; ++at)
      image.row(0)[4 * at + 3] = stored.row(0)[2 * at + 1];
    return image;
  }

  bool has_another_page() const {
    return TIFFReadDirectory(tiff_.get()) &&
           (field<uint32_t>(TIFFTAG_SUBFILETYPE) & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK)) == 0;
  }

  const FileBytes& file_;
  uint64_t position_ = 0;
  char cause_[200] = "";
  uint32_t height_ = 0, width_ = 0;
  int samples_ = 0;
  std::unique_ptr<TIFF, void (*)(TIFF*)> tiff_{nullptr, TIFFClose};
};

}  // namespace

Image decode_tiff(const FileBytes& file, const BoxChooser& choose, const Remark& remark) {
  return TiffReader(file).read(choose, remark);
}

}  // namespace convoy::data

#else

convoy::data::Image convoy::data::decode_tiff(const FileBytes& file, const BoxChooser&, const Remark&) {
  file.reject_without("libtiff");
}

#endif
