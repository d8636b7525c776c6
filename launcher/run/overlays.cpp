#include "launcher/run/overlays.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "core/data/images/image.hpp"

namespace convoy::launcher {
namespace {

// Hues a golden angle apart, so that classes with near numbers look unlike.
std::array<float, 3> class_colour(float number) {
  const double hue = number * 2 * std::numbers::pi / (std::numbers::phi * std::numbers::phi);
  const auto part = [&](int c) { return static_cast<float>(0.5 + 0.5 * std::cos(hue + 2 * std::numbers::pi * c / 3)); };
  return {part(0), part(1), part(2)};
}

// From 0 to 1, whatever their own range.
std::vector<float> shown_pixels(const data::Dataset& dataset, int64_t index) {
  std::vector<float> pixels(dataset.info().shape.count());
  dataset.read_image(index, pixels);
  std::ranges::replace_if(
      pixels, [](float value) { return !std::isfinite(value); }, 0.0F);
  const double low = std::min(0.0F, std::ranges::min(pixels)), high = std::max(1.0F, std::ranges::max(pixels));
  for (float& value : pixels) value = static_cast<float>((value - low) / (high - low));
  return pixels;
}

// `mask` may be empty.
void draw_panel(const data::DatasetInfo& info, const std::vector<float>& pixels, const std::vector<float>& mask,
                const data::Image& panel) {
  const base::ImageShape image = info.shape;
  for (int y = 0; y < panel.height; ++y) {
    for (int x = 0; x < panel.width; ++x) {
      const auto place_in = [&](base::ImageShape shape) {
        return int64_t{y} * shape.height / panel.height * shape.width + int64_t{x} * shape.width / panel.width;
      };
      const float number = mask.empty() ? static_cast<float>(config::no_class) : mask[place_in(info.target.shape)];
      const std::array<float, 3> colour = class_colour(number);
      for (int c = 0; c < 3; ++c) {
        const float value = pixels[place_in(image) * image.channels + (image.channels < 3 ? 0 : c)];
        panel.row(y)[3 * x + c] = static_cast<uint8_t>(255 * (number < 0 ? value : (value + colour[c]) / 2));
      }
    }
  }
}

}  // namespace

std::string overlay_sheet(const data::Dataset& dataset, const std::vector<parallel::MaskExample>& examples) {
  constexpr int longer_side = 256, gap = 4;
  const base::ImageShape shape = dataset.info().shape;
  const auto scaled = [&](int side) {
    return static_cast<int>(base::ceil_div(int64_t{side} * longer_side, std::max(shape.height, shape.width)));
  };
  const int height = scaled(shape.height), width = scaled(shape.width), rows = static_cast<int>(examples.size());
  const data::Image sheet = data::Image::allocate(rows * (height + gap) - gap, 3 * (width + gap) - gap, 3, 1);
  std::fill_n(sheet.row(0), sheet.stride * sheet.height, UINT8_MAX);
  for (int row = 0; row < rows; ++row) {
    const parallel::MaskExample& example = examples[row];
    const std::vector<float> pixels = shown_pixels(dataset, example.index);
    int left = 0;
    for (const std::vector<float>& mask : {std::vector<float>{}, example.truth, example.predicted}) {
      draw_panel(dataset.info(), pixels, mask, sheet.cropped({row * (height + gap), left, height, width}));
      left += width + gap;
    }
  }
  return data::encode_png(sheet);
}

}  // namespace convoy::launcher
