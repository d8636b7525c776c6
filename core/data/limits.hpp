#pragma once

// docs/data.md states these.

#include <cstddef>
#include <cstdint>

namespace convoy::data {

constexpr int64_t max_image_pixels = int64_t{1} << 28;
constexpr int64_t max_sample_values = int64_t{1} << 28;
constexpr uint64_t max_image_file_bytes = uint64_t{1} << 30;
constexpr int max_jpeg_scans = 500;
constexpr uint64_t max_json_label_bytes = uint64_t{1} << 20;
constexpr int max_classes = 1'000'000;
constexpr int64_t max_tag_cells = int64_t{1} << 30;  // samples times tags
constexpr size_t max_expanded_paths = 1'000'000;

// A set of image files is kept in memory, once decoded, if it takes no more than this.
constexpr uint64_t max_cached_bytes = uint64_t{256} << 20;

// Shards whose images take more than this are shuffled in runs.
constexpr uint64_t max_fully_shuffled_bytes = uint64_t{1} << 30;

// Deflate cannot shrink anything by more, so a file's size bounds what it may claim to hold.
constexpr uint64_t max_deflate_ratio = 1032;

// A compressed BMP, TIFF or WebP file may claim this many pixels, or this many for each of its bytes.
constexpr uint64_t always_allowed_pixels = uint64_t{1} << 24, max_pixels_per_byte = 1 << 14;

}  // namespace convoy::data
