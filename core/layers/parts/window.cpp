#include "core/layers/parts/window.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace convoy::layers {

void Sliding::read_padding(const LayerContext& layer) {
  if (!std::holds_alternative<std::string>(layer.value("padding"))) {
    pad_before = pad_after = layer.size("padding", 0);
  } else if (layer.choice("padding") == "same") {
    const std::array<int64_t, 2> sides{layer.input.stored.height, layer.input.stored.width};
    for (size_t axis = 0; axis < 2; ++axis) {
      const int64_t needed = (base::ceil_div(sides[axis], stride[axis]) - 1) * stride[axis] + reach(axis);
      // A total that the clamp cuts is refused by output_shape.
      const auto total = static_cast<int>(std::clamp<int64_t>(needed - sides[axis], 0, most_elements));
      pad_before[axis] = total / 2;
      pad_after[axis] = total - total / 2;
    }
  }
}

base::ImageShape Sliding::output_shape(const LayerContext& layer, int channels) const {
  const base::ImageShape image = layer.input.stored;
  const int64_t height = int64_t{image.height} + pad_before[0] + pad_after[0];
  const int64_t width = int64_t{image.width} + pad_before[1] + pad_after[1];
  if (std::max({height, width, int64_t{size[0]} * size[1]}) > most_elements) {
    layer.fail(fmt::format("a {}x{} window is too large; make it smaller", reach(0), reach(1)));
  }
  if (reach(0) > height || reach(1) > width) {
    const bool padded = height > image.height || width > image.width;
    layer.fail(fmt::format(
        "a {}x{} window does not fit its {}x{} input{}; use a smaller window, padding or larger images", reach(0),
        reach(1), image.height, image.width, padded ? fmt::format(" ({}x{} with padding)", height, width) : ""));
  }
  return layer.output_shape(channels, (height - reach(0)) / stride[0] + 1, (width - reach(1)) / stride[1] + 1);
}

ir::Window Sliding::window() const {
  return {size[0], size[1], stride[0], stride[1], pad_before[0], pad_before[1], dilation[0], dilation[1]};
}

OnnxGraph::Attributes Sliding::onnx_attributes() const {
  using Numbers = std::vector<int64_t>;
  return {{"kernel_shape", Numbers{size[0], size[1]}},
          {"strides", Numbers{stride[0], stride[1]}},
          {"pads", Numbers{pad_before[0], pad_before[1], pad_after[0], pad_after[1]}}};
}

}  // namespace convoy::layers
