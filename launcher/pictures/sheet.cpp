#include "launcher/pictures/sheet.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "launcher/job.hpp"
#include "launcher/pictures/lettering.hpp"

namespace convoy::launcher {
namespace {

// Hues a golden angle apart, so that classes with near numbers look unlike.
std::array<float, 3> class_colour(float number) {
  const double hue = number * 2 * std::numbers::pi / (std::numbers::phi * std::numbers::phi);
  const auto part = [&](int c) { return static_cast<float>(0.5 + 0.5 * std::cos(hue + 2 * std::numbers::pi * c / 3)); };
  return {part(0), part(1), part(2)};
}

void draw_tile(const Tile& tile, const data::DatasetInfo& info, data::PixelRange range, const data::Image& panel) {
  const base::ImageShape image = info.shape;
  const float black = std::min(0.0F, range[0]), white = std::max(1.0F, range[1]);
  for (int y = 0; y < panel.height; ++y) {
    for (int x = 0; x < panel.width; ++x) {
      const auto place_in = [&](base::ImageShape shape) {
        return int64_t{y} * shape.height / panel.height * shape.width + int64_t{x} * shape.width / panel.width;
      };
      const float number = tile.mask.empty() ? float{config::no_class} : tile.mask[place_in(info.target.shape)];
      const std::array<float, 3> colour = number < 0 ? std::array<float, 3>{} : class_colour(number);
      for (int c = 0; c < 3; ++c) {
        const float pixel = tile.pixels[place_in(image) * image.channels + (image.channels < 3 ? 0 : c)];
        const float value = std::fmin(std::fmax((pixel - black) / (white - black), 0.0F), 1.0F);
        panel.row(y)[3 * x + c] =
            static_cast<uint8_t>(std::lround(255 * (number < 0 ? value : (value + colour[c]) / 2)));
      }
    }
  }
}

}  // namespace

std::string draw_sheet(const std::vector<Tile>& tiles, const data::DatasetInfo& info, data::PixelRange range,
                       SheetLayout layout) {
  constexpr int gap = 4;
  const auto scaled = [&](int side) {
    const int longer = std::max(info.shape.height, info.shape.width);
    return static_cast<int>(base::ceil_div(int64_t{side} * layout.longer_side, longer));
  };
  int lines = 0;
  for (const Tile& tile : tiles) lines = std::max(lines, static_cast<int>(tile.caption.size()));
  const int height = scaled(info.shape.height), width = scaled(info.shape.width), scale = layout.longer_side / 200 + 1;
  const int cell_height = height + lines * line_height * scale, cell_width = lines > 0 ? layout.longer_side : width;
  const int count = static_cast<int>(tiles.size()), rows = static_cast<int>(base::ceil_div(count, layout.columns));
  const data::Image sheet =
      data::Image::allocate(rows * (cell_height + gap) - gap, layout.columns * (cell_width + gap) - gap, 3, 1);
  std::fill_n(sheet.row(0), sheet.stride * sheet.height, UINT8_MAX);
  for (int place = 0; place < count; ++place) {
    data::Box box{place / layout.columns * (cell_height + gap), place % layout.columns * (cell_width + gap), height,
                  width};
    draw_tile(tiles[place], info, range, sheet.cropped(box));
    for (const std::string& line : tiles[place].caption) {
      box = {box.top + box.height, box.left, line_height * scale, cell_width};
      draw_text(line, scale, sheet.cropped(box));
    }
  }
  return data::encode_png(sheet);
}

std::string class_caption(const std::vector<std::string>& names, size_t index) {
  const std::string name = class_name(names, index);
  const auto foreign = std::ranges::count_if(name, [](unsigned char byte) { return byte > 127; });
  return 2 * foreign > std::ssize(name) ? std::to_string(index) : name;
}

}  // namespace convoy::launcher
