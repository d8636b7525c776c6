#include "core/data/images/mask.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>

#include "core/data/images/decode.hpp"

namespace convoy::data {
namespace {

config::Rgb colour_at(const Image& image, int y, int x) {
  const auto value = [&](int c) {
    const size_t at = static_cast<size_t>(x) * image.channels + (image.channels < 3 ? 0 : c);
    return image.value_bytes == 1 ? int{image.row(y)[at]} : int{image.row<uint16_t>(y)[at]};
  };
  return {value(0), value(1), value(2)};
}

int class_of_colour(const FileBytes& file, config::Rgb colour, const std::vector<config::Rgb>& colors) {
  const auto found = std::ranges::find(colors, colour);
  if (found != colors.end()) return static_cast<int>(found - colors.begin());
  if (colors.empty() && colour[0] == colour[1] && colour[1] == colour[2]) return colour[0];
  file.reject(fmt::format("this mask has the colour [{}, {}, {}], {}", colour[0], colour[1], colour[2],
                          colors.empty() ? "which is no class number; list the classes' colours in data.mask_colors"
                                         : "which is not in data.mask_colors; add it, or save the mask unsmoothed"));
}

// Two neighbouring scores along an axis, and the second one's share.
struct Between {
  int64_t first = 0, second = 0;
  float share = 0;
  bool seen = false;
};

// For each of an original's `size` pixels, of which `seen` were seen from `start` on once it was resized to `resized`.
std::vector<Between> places_along(int size, int resized, int start, int seen, int scores) {
  std::vector<Between> places;
  for (int pixel = 0; pixel < size; ++pixel) {
    const double part = ((pixel + 0.5) * resized / size - start) / seen;
    const double place = std::clamp(part * scores - 0.5, 0.0, scores - 1.0);
    const auto first = static_cast<int64_t>(place);
    places.push_back({first, std::min<int64_t>(first + 1, scores - 1),
                      static_cast<float>(place - static_cast<double>(first)), part >= 0 && part <= 1});
  }
  return places;
}

template <typename Value>
Image gray_image(const Mask& mask) {
  Image image = Image::allocate(mask.height, mask.width, 1, sizeof(Value));
  std::ranges::transform(mask.classes, image.row<Value>(0),
                         [](float c) { return static_cast<Value>(static_cast<int>(c)); });
  return image;
}

}  // namespace

Mask decode_mask(const FileBytes& file, const std::vector<config::Rgb>& colors) {
  if (!file.bytes.starts_with("\x89PNG")) file.reject("is not a PNG image, as a mask must be; save it as one");
  check_file_size(file);
  const Image image = colors.empty() ? decode_png_numbers(file) : decode_png(file, nullptr);
  Mask mask{image.height, image.width};
  mask.classes.reserve(static_cast<size_t>(image.height) * image.width);
  config::Rgb last{-1};
  int last_class = 0;
  for (int y = 0; y < image.height; ++y) {
    for (int x = 0; x < image.width; ++x) {
      const config::Rgb colour = colour_at(image, y, x);
      if (colour != last) last_class = class_of_colour(file, last = colour, colors);
      mask.classes.push_back(static_cast<float>(last_class));
    }
  }
  return mask;
}

std::string encode_mask(const Mask& mask, int classes) {
  return encode_png(classes <= UINT8_MAX ? gray_image<uint8_t>(mask) : gray_image<uint16_t>(mask));
}

void fit_mask(const Mask& mask, const Crop& crop, const Box& place, base::ImageShape shape, float padding,
              std::span<float> fitted) {
  // The crop may have been chosen in a smaller copy of the image.
  const auto nearest = [](int pixel, int resized, int first, int count, int whole, int size) {
    if (pixel < 0 || pixel >= resized) return -1;
    return std::min(size - 1, static_cast<int>((first + (pixel + 0.5) * count / resized) * size / whole));
  };
  std::vector<int> columns(shape.width);
  for (int x = 0; x < shape.width; ++x) {
    columns[x] = nearest(place.left + x, place.width, crop.box.left, crop.box.width, crop.width, mask.width);
  }
  float* out = fitted.data();
  for (int y = 0; y < shape.height; ++y) {
    const int64_t row = nearest(place.top + y, place.height, crop.box.top, crop.box.height, crop.height, mask.height);
    for (const int column : columns) *out++ = row < 0 || column < 0 ? padding : mask.classes[row * mask.width + column];
  }
}

Mask mask_from_scores(std::span<const float> scores, base::ImageShape shape, base::ImageShape seen, const Box& place,
                      const Box& original) {
  const auto rows = places_along(original.height, place.height, place.top, seen.height, shape.height);
  const auto columns = places_along(original.width, place.width, place.left, seen.width, shape.width);
  const auto score_at = [&](int64_t c, const Between& y, const Between& x) {
    const auto along = [&](int64_t row) {
      const float* const line = &scores[(c * shape.height + row) * shape.width];
      return line[x.first] + x.share * (line[x.second] - line[x.first]);
    };
    const float above = along(y.first);
    return above + y.share * (along(y.second) - above);
  };
  Mask mask{original.height, original.width};
  for (const Between& y : rows) {
    for (const Between& x : columns) {
      float highest = score_at(0, y, x);
      int best = shape.channels == 1 && highest > 0 ? 1 : 0;
      for (int c = 1; c < shape.channels; ++c) {
        const float score = score_at(c, y, x);
        if (score > highest) best = c;
        highest = std::max(highest, score);
      }
      mask.classes.push_back(static_cast<float>(y.seen && x.seen ? best : config::no_class));
    }
  }
  return mask;
}

}  // namespace convoy::data
