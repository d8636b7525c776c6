#pragma once

#include "core/data/file_bytes.hpp"
#include "core/data/images/image.hpp"
#include "core/data/images/jpeg_scan.hpp"
#include "core/data/images/row_layout.hpp"

namespace convoy::data {

// Is told what a user should know of an image that can be read. The text is the same for all such images.
using Remark = std::function<void(std::string_view text)>;

struct DecodeOptions {
  std::optional<config::Rgb> background;
  Remark remark = [](std::string_view) {};
};

// Upright, gray or RGB, and without alpha; only the chosen part if `choose` is given. The content tells the format,
// whatever the name says. Throws base::InputError, which names the file.
Image decode_image(const FileBytes& file, const BoxChooser& choose = nullptr, const DecodeOptions& options = {});

// These keep alpha.
Image decode_jpeg(const FileBytes& file, const BoxChooser& choose);
Image decode_png(const FileBytes& file, const BoxChooser& choose);
Image decode_bmp(const FileBytes& file, const BoxChooser& choose);
Image decode_tiff(const FileBytes& file, const BoxChooser& choose, const Remark& remark);
Image decode_webp(const FileBytes& file, const BoxChooser& choose, const Remark& remark);

// Nothing unless the file is a JPEG of a kind that kernels/data/jpeg decodes. Damage is left for a decoder to find.
std::optional<JpegScan> read_jpeg_scan(const FileBytes& file);

// Nothing unless the file is an upright 4:2:0 or 4:2:2 JPEG with no side above `longest_side`.
std::optional<ImageRows> decode_jpeg_planes(const FileBytes& file, int longest_side);

// A PNG file's numbers as it stores them: a palette's indices, and gray levels of under 8 bits unscaled.
Image decode_png_numbers(const FileBytes& file);

void check_file_size(const FileBytes& file);

// Called before any pixel is allocated. `most_pixels` is all that a file of this size could hold.
void check_claimed_size(const FileBytes& file, uint64_t height, uint64_t width, uint64_t most_pixels);

// For formats that can describe any number of pixels in a few bytes: more than a real picture of this size would have.
uint64_t most_compressed_pixels(const FileBytes& file);

Image upright_part(const Image& image, int orientation, const BoxChooser& choose);

}  // namespace convoy::data
