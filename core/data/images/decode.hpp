#pragma once

#include "core/data/file_bytes.hpp"
#include "core/data/images/image.hpp"

namespace convoy::data {

// Upright, gray or RGB, and without alpha; only the chosen part if `choose` is given. The content tells the format,
// whatever the name says. Throws base::InputError, which names the file.
Image decode_image(const FileBytes& file, const BoxChooser& choose = nullptr);

Image decode_jpeg(const FileBytes& file, const BoxChooser& choose);
Image decode_png(const FileBytes& file, const BoxChooser& choose);

// Called before any pixel is allocated. `most_pixels` is all that a file of this size could hold.
void check_claimed_size(const FileBytes& file, uint64_t height, uint64_t width, uint64_t most_pixels);

Image upright_part(const Image& image, int orientation, const BoxChooser& choose);

}  // namespace convoy::data
