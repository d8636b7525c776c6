#pragma once

#include <concepts>
#include <cstdint>
#include <filesystem>
#include <span>

namespace convoy {

// An image of any size: a file in any format that a config's data may have, or pixels that are decoded already.
struct ImageSource {
  template <std::convertible_to<std::filesystem::path> Path>
  ImageSource(const Path& path) : file(path) {}
  // [row][column][channel], in gray, gray and alpha, RGB or RGBA. They must outlive the call that they are given to.
  ImageSource(std::span<const uint8_t> bytes, int rows, int columns, int channel_count)
      : pixels(bytes), height(rows), width(columns), channels(channel_count) {}

  std::filesystem::path file;
  std::span<const uint8_t> pixels;
  int height = 0, width = 0, channels = 0;
};

}  // namespace convoy
