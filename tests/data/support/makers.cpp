#include "tests/data/support/makers.hpp"

#include <fmt/core.h>
#include <png.h>
#include <zlib.h>

#include <cstdio>
#include <fstream>
#include <numeric>

// It needs <cstdio> first.
#include <jpeglib.h>

#include "core/base/random.hpp"

namespace convoy::data {
namespace {

std::string exif_block(int orientation) {
  return std::string("MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0", 19) + static_cast<char>(orientation) +
         std::string(6, '\0');
}

}  // namespace

Picture noise_picture(int height, int width, int channels, uint64_t seed) {
  Picture picture{height, width, channels};
  base::Random random(seed, base::RandomUse::synthetic);
  for (int at = 0; at < height * width * channels; ++at) picture.values.push_back(static_cast<int>(random.below(256)));
  return picture;
}

Picture flat_picture(int height, int width, const std::vector<int>& pixel) {
  Picture picture{height, width, static_cast<int>(pixel.size())};
  for (int at = 0; at < height * width; ++at) picture.values.insert(picture.values.end(), pixel.begin(), pixel.end());
  return picture;
}

std::string png_bytes(const Picture& picture, const PngStyle& style) {
  std::string bytes;
  png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, nullptr, nullptr, nullptr);
  png_infop info = png_create_info_struct(png);
  const auto append = [](png_structp self, png_bytep data, size_t count) {
    static_cast<std::string*>(png_get_io_ptr(self))->append(reinterpret_cast<char*>(data), count);
  };
  png_set_write_fn(png, &bytes, append, [](png_structp) {});
  constexpr int types[] = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GA, PNG_COLOR_TYPE_RGB, PNG_COLOR_TYPE_RGBA};
  png_set_IHDR(png, info, picture.width, picture.height, style.depth,
               style.palette.empty() ? types[picture.channels - 1] : PNG_COLOR_TYPE_PALETTE, style.interlaced, 0, 0);
  if (!style.palette.empty()) {
    png_set_PLTE(png, info, reinterpret_cast<png_const_colorp>(style.palette.data()),
                 static_cast<int>(style.palette.size() / 3));
    const png_byte transparent = 0;
    png_set_tRNS(png, info, &transparent, 1, nullptr);
  }
  png_write_info(png, info);
  if (const std::string exif = exif_block(style.orientation); style.orientation != 1) {
    png_write_chunk(png, reinterpret_cast<png_const_bytep>("eXIf"), reinterpret_cast<png_const_bytep>(exif.data()),
                    exif.size());
  }
  png_set_packing(png);
  std::vector<png_byte> data;
  for (const int value : picture.values) {
    if (style.depth == 16) data.push_back(value >> 8);
    data.push_back(value & 255);
  }
  std::vector<png_bytep> rows;
  for (int y = 0; y < picture.height; ++y) rows.push_back(&data[y * data.size() / picture.height]);
  png_write_image(png, rows.data());
  png_write_end(png, nullptr);
  png_destroy_write_struct(&png, &info);
  return bytes;
}

std::string jpeg_bytes(const Picture& picture, const JpegStyle& style) {
  jpeg_compress_struct jpeg{};
  jpeg_error_mgr errors{};
  jpeg.err = jpeg_std_error(&errors);
  jpeg_create_compress(&jpeg);
  unsigned char* buffer = nullptr;
  unsigned long size = 0;
  jpeg_mem_dest(&jpeg, &buffer, &size);
  jpeg.image_height = picture.height;
  jpeg.image_width = picture.width;
  jpeg.input_components = picture.channels;
  jpeg.in_color_space = picture.channels == 1 ? JCS_GRAYSCALE : picture.channels == 3 ? JCS_RGB : JCS_CMYK;
  jpeg_set_defaults(&jpeg);
  jpeg_set_quality(&jpeg, style.quality, TRUE);
  if (picture.channels == 3) {
    jpeg.comp_info[0].h_samp_factor = style.luma_across;
    jpeg.comp_info[0].v_samp_factor = style.luma_down;
  }
  jpeg.optimize_coding = style.own_codes ? TRUE : FALSE;
  jpeg.restart_interval = style.restart_interval;
  if (style.progressive) jpeg_simple_progression(&jpeg);
  jpeg_start_compress(&jpeg, TRUE);
  const std::string exif = std::string("Exif\0\0", 6) + exif_block(style.orientation);
  jpeg_write_marker(&jpeg, JPEG_APP0 + 1, reinterpret_cast<const JOCTET*>(exif.data()), exif.size());
  std::vector<JSAMPLE> data(picture.values.begin(), picture.values.end());
  for (int y = 0; y < picture.height; ++y) {
    JSAMPROW row = &data[y * data.size() / picture.height];
    jpeg_write_scanlines(&jpeg, &row, 1);
  }
  jpeg_finish_compress(&jpeg);
  jpeg_destroy_compress(&jpeg);
  std::string bytes(reinterpret_cast<char*>(buffer), size);
  std::free(buffer);
  return bytes;
}

std::string gzip_bytes(const std::string& bytes) {
  z_stream stream{};
  deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, MAX_WBITS + 16, 8, Z_DEFAULT_STRATEGY);
  std::string input = bytes, output(deflateBound(&stream, bytes.size()), '\0');
  stream.next_in = reinterpret_cast<Bytef*>(input.data());
  stream.avail_in = input.size();
  stream.next_out = reinterpret_cast<Bytef*>(output.data());
  stream.avail_out = output.size();
  deflate(&stream, Z_FINISH);
  output.resize(stream.total_out);
  deflateEnd(&stream);
  return output;
}

std::string tar_member(const std::string& name, const std::string& content, char type, const std::string& link) {
  std::string header(512, '\0');
  const auto put = [&](size_t at, const std::string& text) { header.replace(at, text.size(), text); };
  put(0, name);
  put(124, fmt::format("{:011o}", content.size()));
  put(148, std::string(8, ' ') + type + link);
  put(257, "ustar");
  put(148, fmt::format("{:06o}", std::accumulate(header.begin(), header.end(), 0,
                                                 [](int sum, unsigned char c) { return sum + c; })));
  return header + content + std::string(-content.size() % 512, '\0');
}

std::string npy_bytes(const std::string& dtype, const std::string& shape, const std::string& data, bool fortran) {
  const std::string header = fmt::format("{{'descr': '{}', 'fortran_order': {}, 'shape': ({}), }}\n", dtype,
                                         fortran ? "True" : "False", shape);
  return std::string("\x93NUMPY\x01\0", 8) + raw_bytes<uint16_t>({static_cast<uint16_t>(header.size())}) + header +
         data;
}

std::vector<int> values_of(const Image& image) {
  std::vector<int> values;
  for (int y = 0; y < image.height; ++y) {
    for (int at = 0; at < image.width * image.channels; ++at) {
      values.push_back(image.value_bytes == 1 ? image.row(y)[at] : image.row<uint16_t>(y)[at]);
    }
  }
  return values;
}

std::vector<float> image_of(const Dataset& dataset, int64_t index) {
  std::vector<float> pixels(dataset.info().shape.count());
  dataset.read_image(index, pixels);
  return pixels;
}

std::vector<int> bytes_of(const Dataset& dataset, int64_t index) {
  std::vector<int> bytes;
  for (const float value : image_of(dataset, index)) bytes.push_back(static_cast<int>(std::lround(value * 255)));
  return bytes;
}

std::vector<int> classes_of(const Dataset& dataset) {
  std::vector<int> classes;
  for (int64_t index = 0; index < dataset.info().samples; ++index) classes.push_back(dataset.label(index));
  return classes;
}

std::string DataFiles::write(const std::string& name, const std::string& bytes) const {
  std::filesystem::create_directories((folder_ / name).parent_path());
  std::ofstream(folder_ / name, std::ios::binary) << bytes;
  return path(name);
}

OpenOptions DataFiles::options() {
  return {.log = {[this](base::Severity, std::string_view message) { messages.append(message).append("\n"); }}};
}

}  // namespace convoy::data
