#include "core/data/images/decode.hpp"

#include <fmt/core.h>

#include "core/data/limits.hpp"

namespace convoy::data {
namespace {

std::string_view other_image_format(std::string_view bytes) {
  using namespace std::string_view_literals;
  constexpr std::pair<std::string_view, std::string_view> formats[] = {
      {"GIF8", "GIF"}, {"BM", "BMP"}, {"RIFF", "WebP"}, {"II*\0"sv, "TIFF"}, {"MM\0*"sv, "TIFF"}};
  for (const auto& [magic, name] : formats) {
    if (bytes.starts_with(magic)) return name;
  }
  return bytes.size() > 4 && bytes.substr(4).starts_with("ftyp") ? "HEIF or AVIF" : "";
}

}  // namespace

Image decode_image(const FileBytes& file, const BoxChooser& choose) {
  if (file.bytes.size() > max_image_file_bytes) {
    file.reject(fmt::format("is beyond the limit of {} bytes for an image", max_image_file_bytes));
  }
  if (file.bytes.starts_with("\xff\xd8")) return decode_jpeg(file, choose);
  if (file.bytes.starts_with("\x89PNG")) return decode_png(file, choose);
  if (file.bytes.empty()) file.reject("is empty; replace or remove it");
  if (const auto format = other_image_format(file.bytes); !format.empty()) {
    file.reject(fmt::format("is a {} image; convert it to JPEG or PNG", format));
  }
  const std::string kind = describe_container(file.bytes);
  file.reject("is not a JPEG or PNG image" + (kind.empty() ? "; convert or remove it" : " but " + kind));
}

void check_claimed_size(const FileBytes& file, uint64_t height, uint64_t width, uint64_t most_pixels) {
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
