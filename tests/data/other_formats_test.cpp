// BMP, TIFF, WebP and npz.

#include <tiffio.h>
#include <webp/encode.h>
#include <zip.h>

#include "core/base/files.hpp"
#include "core/data/images/decode.hpp"
#include "core/data/sources/inputs.hpp"
#include "tests/data/support/makers.hpp"

namespace convoy::data {
namespace {

using namespace std::string_literals;

std::vector<int> over_white(const std::string& bytes) {
  return values_of(decode_image({"file", bytes}, nullptr, {config::Rgb{255, 255, 255}}));
}

void expect_every_cut_refused(const std::string& file, size_t spare_bytes) {
  for (size_t size = 12; size < file.size() - spare_bytes; size += 5) {
    ASSERT_THAT(refusal_of([&] { over_white(file.substr(0, size)); }), HasSubstr("file: ")) << size;
  }
}

// `extra` is the palette or the masks.
std::string bmp_bytes(int width, int height, int bits, int coding, const std::vector<int>& extra,
                      const std::string& rows) {
  const int start = 54 + 4 * static_cast<int>(extra.size());
  return "BM" + raw_bytes<int>({0, 0, start, 40, width, height, 1 | bits << 16, coding, 0, 0, 0, 0, 0}) +
         raw_bytes(extra) + rows;
}

TEST(Bmp, ReadsEveryDepthAndCoding) {
  const std::vector<int> palette{0x010203, 0x040506};
  const std::vector<int> dark_over_light{1, 2, 3, 1, 2, 3, 4, 5, 6, 4, 5, 6};
  for (const std::string& file :
       {bmp_bytes(2, 2, 24, 0, {}, "\6\5\4\6\5\4..\3\2\1\3\2\1.."),
        bmp_bytes(2, -2, 32, 0, {}, "\3\2\1\0\3\2\1\0\6\5\4\0\6\5\4\0"s),
        bmp_bytes(2, -2, 32, 3, {0xff, 0xff00, 0xff0000}, "\1\2\3.\1\2\3.\4\5\6.\4\5\6."),
        bmp_bytes(2, 2, 8, 0, palette, "\1\1..\0\0.."s), bmp_bytes(2, 2, 4, 0, palette, "\x11...\0..."s),
        bmp_bytes(2, 2, 1, 0, palette, "\xc0...\0..."s), bmp_bytes(2, 2, 8, 1, palette, "\2\1\0\0\0\2\1\0\1\0\0\1"s),
        bmp_bytes(2, 2, 4, 2, palette, "\0\3\x11\x10\0\0\2\0\0\1"s)}) {
    EXPECT_EQ(over_white(file), dark_over_light);
    expect_every_cut_refused(file, 3);
  }
  EXPECT_THAT(over_white(bmp_bytes(1, 1, 16, 3, {0xf800, 0x7e0, 0x1f}, "\x01\xf8..")), ElementsAre(255, 0, 8));
  EXPECT_THAT(over_white(bmp_bytes(1, 1, 32, 0, {}, "\0\0\0\x33"s)), ElementsAre(204, 204, 204));
  EXPECT_THAT(refusal_of([&] { over_white(bmp_bytes(9000, 9000, 8, 1, palette, "\0\1"s)); }), HasSubstr("cannot hold"));
  EXPECT_THAT(refusal_of([&] { over_white(bmp_bytes(1 << 30, 1 << 30, 24, 0, {}, "")); }),
              HasSubstr("beyond the limit"));
}

TEST(Webp, ReadsColourAndAlpha) {
  const auto encoded = [](const Picture& picture) {
    const std::vector<uint8_t> values(picture.values.begin(), picture.values.end());
    uint8_t* bytes = nullptr;
    const size_t size = (picture.channels == 3 ? WebPEncodeLosslessRGB : WebPEncodeLosslessRGBA)(
        values.data(), picture.width, picture.height, picture.width * picture.channels, &bytes);
    std::string file(reinterpret_cast<const char*>(bytes), size);
    WebPFree(bytes);
    return file;
  };
  const Picture colour = noise_picture(5, 7, 3), clear = noise_picture(5, 7, 4);
  EXPECT_EQ(over_white(encoded(colour)), colour.values);
  EXPECT_EQ(over_white(encoded(clear)), over_white(png_bytes(clear)));
  expect_every_cut_refused(encoded(colour), 0);
}

struct TiffStyle {
  int bits = 8, compression = COMPRESSION_NONE, photometric = -1, orientation = 1, pages = 1;
  bool tiled = false, planar = false;
};

class OtherFormats : public DataFiles {
 protected:
  std::string tiff_bytes(const Picture& picture, const TiffStyle& style = {}) const {
    TIFF* const tiff = TIFFOpen(path("made.tif").c_str(), style.bits == 16 ? "wb" : "w");
    for (int page = 0; page < style.pages; ++page) {
      describe_page(tiff, picture, style);
      for (int plane = 0; plane < (style.planar ? picture.channels : 1); ++plane)
        write_plane(tiff, picture, style, plane);
      TIFFWriteDirectory(tiff);
    }
    TIFFClose(tiff);
    return base::read_file(path("made.tif"));
  }

  std::string npz_file(const std::vector<std::pair<std::string, std::string>>& arrays, int method) const {
    zip_t* const zip = zip_open(path("d.npz").c_str(), ZIP_CREATE | ZIP_TRUNCATE, nullptr);
    for (const auto& [name, bytes] : arrays) {
      const auto index =
          zip_file_add(zip, (name + ".npy").c_str(), zip_source_buffer(zip, bytes.data(), bytes.size(), 0), 0);
      zip_set_file_compression(zip, index, method, 0);
    }
    zip_close(zip);
    return path("d.npz");
  }

 private:
  static constexpr int block = 16;

  static void describe_page(TIFF* tiff, const Picture& picture, const TiffStyle& style) {
    const int usual = picture.channels < 3 ? PHOTOMETRIC_MINISBLACK : PHOTOMETRIC_RGB;
    const std::pair<uint32_t, int> fields[] = {
        {TIFFTAG_IMAGEWIDTH, picture.width},
        {TIFFTAG_IMAGELENGTH, picture.height},
        {TIFFTAG_SAMPLESPERPIXEL, picture.channels},
        {TIFFTAG_BITSPERSAMPLE, style.bits},
        {TIFFTAG_COMPRESSION, style.compression},
        {TIFFTAG_PHOTOMETRIC, style.photometric < 0 ? usual : style.photometric},
        {TIFFTAG_ORIENTATION, style.orientation},
        {TIFFTAG_PLANARCONFIG, style.planar ? PLANARCONFIG_SEPARATE : PLANARCONFIG_CONTIG},
        {style.tiled ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP, block}};
    for (const auto& [tag, value] : fields) TIFFSetField(tiff, tag, value);
    if (style.tiled) TIFFSetField(tiff, TIFFTAG_TILEWIDTH, block);
    std::vector<uint16_t> black(256);
    if (style.photometric == PHOTOMETRIC_PALETTE)
      TIFFSetField(tiff, TIFFTAG_COLORMAP, black.data(), black.data(), black.data());
    const uint16_t alpha = EXTRASAMPLE_UNASSALPHA;
    if (picture.channels % 2 == 0) TIFFSetField(tiff, TIFFTAG_EXTRASAMPLES, 1, &alpha);
  }

  static void write_plane(TIFF* tiff, const Picture& picture, const TiffStyle& style, int plane) {
    const int columns = style.tiled ? block : picture.width, channels = style.planar ? 1 : picture.channels;
    for (int top = 0; top < picture.height; top += block) {
      for (int left = 0; left < picture.width; left += columns) {
        std::string bytes;
        for (int at = 0; at < (style.tiled ? block : std::min(block, picture.height - top)) * columns * channels;
             ++at) {
          const int y = std::min(top + at / channels / columns, picture.height - 1);
          const int x = std::min(left + at / channels % columns, picture.width - 1);
          const int value = picture.values[(y * picture.width + x) * picture.channels + plane + at % channels];
          bytes += raw_bytes<int>({value}).substr(0, style.bits / 8);
        }
        style.tiled
            ? TIFFWriteEncodedTile(tiff, TIFFComputeTile(tiff, left, top, 0, plane), bytes.data(), std::ssize(bytes))
            : TIFFWriteEncodedStrip(tiff, TIFFComputeStrip(tiff, top, plane), bytes.data(), std::ssize(bytes));
      }
    }
  }
};

TEST_F(OtherFormats, TiffEqualsPngInEveryLayout) {
  for (int trial = 0; trial < 32; ++trial) {
    const TiffStyle style{.bits = trial & 4 ? 16 : 8,
                          .compression = trial % 3 == 0 ? COMPRESSION_NONE : COMPRESSION_LZW,
                          .orientation = 1 + trial % 7,
                          .tiled = (trial & 8) != 0,
                          .planar = (trial & 16) != 0};
    Picture picture = noise_picture(19, 21, 1 + trial % 4, trial);
    for (int& value : picture.values) value *= style.bits == 16 ? 251 : 1;
    ASSERT_EQ(over_white(tiff_bytes(picture, style)),
              over_white(png_bytes(picture, {.depth = style.bits, .orientation = style.orientation})))
        << trial;
  }
  const TiffStyle inverted{.photometric = PHOTOMETRIC_MINISWHITE, .orientation = 3};
  EXPECT_THAT(over_white(tiff_bytes({2, 1, 1, {0, 55}}, inverted)), ElementsAre(200, 200, 200, 255, 255, 255));
  for (const int photometric : {PHOTOMETRIC_PALETTE, PHOTOMETRIC_MINISWHITE}) {
    EXPECT_THAT(over_white(tiff_bytes({2, 1, 2, {255, 255, 255, 51}}, {.photometric = photometric})),
                ElementsAre(0, 0, 0, 204, 204, 204));
  }
}

TEST_F(OtherFormats, TiffSaysWhatItCannotRead) {
  const Picture picture = noise_picture(4, 4, 1);
  EXPECT_THAT(refusal_of([&] { over_white(tiff_bytes(picture, {.bits = 32})); }), HasSubstr("no set scale"));
  EXPECT_THAT(refusal_of([&] { over_white(tiff_bytes(noise_picture(4, 4, 5))); }), HasSubstr("5 bands"));
  expect_every_cut_refused(tiff_bytes(picture), 5);
  std::string remarks;
  const DecodeOptions options{.remark = [&](std::string_view text) { remarks += text; }};
  EXPECT_EQ(values_of(decode_image({"", tiff_bytes(picture)}, nullptr, options)), picture.values);
  EXPECT_EQ(remarks, "");
  EXPECT_EQ(values_of(decode_image({"", tiff_bytes(picture, {.pages = 2})}, nullptr, options)), picture.values);
  EXPECT_THAT(remarks, HasSubstr("several pages"));
}

TEST_F(OtherFormats, AnArrayOfAnNpzStandsForAnNpy) {
  const std::string images = npy_bytes("|u1", "2, 1, 1", "ab"), labels = npy_bytes("|u1", "2,", "\1\2");
  for (const int method : {ZIP_CM_DEFLATE, ZIP_CM_STORE}) {
    const std::string file = npz_file({{"y", labels}, {"x", images}}, method);
    spec = {.format = config::DataFormat::npy, .train = {file + ":x", file + ":y"}};
    EXPECT_THAT(classes_of(*open().train), ElementsAre(1, 2));
    EXPECT_THAT(bytes_of(*open().train, 1), ElementsAre('b'));
    EXPECT_EQ(open_inputs({file + ":x"}, {{1, 1, 1}})->sample_name(1), file + ":x[1]");
  }
  std::string bytes = base::read_file(path("d.npz"));
  write("d.npz", bytes.replace(bytes.find("\nab"), 3, "\nac"));
  EXPECT_THAT(open_refusal(), HasSubstr("d.npz:x: is damaged"));
  for (const char* name : {"d.npz", "d.npz:images"}) {
    spec.train.images = path(name);
    EXPECT_THAT(open_refusal(), HasSubstr("with one of y, x"));
  }
  write("d.npz", bytes.substr(0, 100));
  EXPECT_THAT(open_refusal(), HasSubstr("is truncated"));
}

}  // namespace
}  // namespace convoy::data
