#include "core/data/images/decode.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/data/limits.hpp"

namespace convoy::data {
namespace {

bool is_tiff(std::string_view bytes) {
  using namespace std::string_view_literals;
  const std::string_view magic = bytes.substr(0, 4);
  return magic == "II*\0"sv || magic == "MM\0*"sv || magic == "II+\0"sv || magic == "MM\0+"sv;
}

bool has_at(std::string_view bytes, size_t offset, std::string_view magic) {
  return bytes.size() > offset && bytes.substr(offset).starts_with(magic);
}

Image decode_with_alpha(const FileBytes& file, const BoxChooser& choose, const Remark& remark) {
  const std::string_view bytes = file.bytes;
  if (bytes.starts_with("\xff\xd8")) return decode_jpeg(file, choose);
  if (bytes.starts_with("\x89PNG")) return decode_png(file, choose);
  if (bytes.starts_with("BM")) return decode_bmp(file, choose);
  if (is_tiff(bytes)) return decode_tiff(file, choose, remark);
  if (bytes.starts_with("RIFF") && has_at(bytes, 8, "WEBP")) return decode_webp(file, choose, remark);
  if (bytes.empty()) file.reject("is empty; replace or remove it");
  if (bytes.starts_with("GIF8")) file.reject("is a GIF image; convert it to JPEG or PNG");
  if (has_at(bytes, 4, "ftyp")) file.reject("is a HEIF or AVIF image; convert it to JPEG or PNG");
  const std::string kind = describe_container(bytes);
  file.reject("is not a JPEG, PNG, BMP, TIFF or WebP image" +
              (kind.empty() ? "; convert or remove it" : " but " + kind));
}

}  // namespace

Image decode_image(const FileBytes& file, const BoxChooser& choose, const DecodeOptions& options) {
  check_file_size(file);
  const Image image = decode_with_alpha(file, choose, options.remark);
  if (!options.background && !is_opaque(image)) {
    options.remark(
        "this image has transparent parts, and dropping its alpha shows the colours that they hide; train with "
        "data.background set to white, black or [r, g, b]");
  }
  return without_alpha(image, options.background);
}

uint64_t most_compressed_pixels(const FileBytes& file) {
  return std::max<uint64_t>(always_allowed_pixels, file.bytes.size() * max_pixels_per_byte);
}

void check_file_size(const FileBytes& file) {
  if (file.bytes.size() > max_image_file_bytes) {
    file.reject(fmt::format("is beyond the limit of {} bytes for an image", max_image_file_bytes));
  }
}

void check_claimed_size(const FileBytes& file, uint64_t height, uint64_t width, uint64_t most_pixels) {
  if (height == 0 || width == 0) file.reject("its header gives it no pixels; replace or remove it");
  if (height * width > max_image_pixels) {
    file.reject(fmt::format("{}x{} pixels is beyond the limit of {}; scale it down", width, height, max_image_pixels));
  }
  if (height * width > most_pixels) {
    file.reject(fmt::format("is truncated: {} bytes cannot hold the {}x{} pixels in its header; replace or remove it",
                            file.bytes.size(), width, height));
  }
}

Image upright_part(const Image& image, int orientation, const BoxChooser& choose) {
  const Image whole = upright(image, orientation);
  return choose ? whole.cropped(choose(whole.height, whole.width)) : whole;
}

}  // namespace convoy::data
