// Convolutions and pools. One over a line is one over an image of one row.

#include <algorithm>

#include "core/base/text.hpp"
#include "core/ir/ops/convolution.hpp"
#include "core/layers/imported/call.hpp"
#include "core/layers/imported/primitives.hpp"
#include "core/layers/parts/product.hpp"

namespace convoy::layers::imported {
namespace {

// A window along one axis.
struct Slide {
  int64_t input = 1, taps = 1, stride = 1, dilation = 1, before = 0, after = 0;

  int64_t reach() const { return (taps - 1) * dilation + 1; }

  int64_t output(bool round_up) const {
    const int64_t room = input + before + after - reach();
    base::require(room >= 0 || (round_up && room > -stride), "its window does not fit its input; use larger images");
    const int64_t count = (room + (round_up ? stride - 1 : 0)) / stride + 1;
    // A window that rounding adds must start inside the image.
    return round_up && (count - 1) * stride >= input + before ? count - 1 : count;
  }

  // How many taps of a window fall inside [first, end).
  double taps_within(int64_t window, int64_t first, int64_t end) const {
    const int64_t start = window * stride - before;
    return static_cast<double>(std::min(start + taps, end) - std::max(start, first));
  }
};

using Slides = std::array<Slide, 2>;

// `per_axis` values for each axis of the image, as an attribute lists them.
Shape window_attribute(const Call& call, const std::string& name, size_t per_axis, int64_t least) {
  const size_t count = per_axis * (call[0].rank() - 2);
  const Shape values = call.attribute(name, Shape(count, least));
  const auto in_range = [&](int64_t value) { return value >= least && value <= 1 << 15; };
  base::require(values.size() == count && std::ranges::all_of(values, in_range),
                "its " + name + " of " + base::format_shape(values) + " are out of range, or do not suit its input");
  return values;
}

Slides slides_of(const Call& call, const Shape& taps) {
  const size_t axes = call[0].rank() - 2;
  const Shape strides = window_attribute(call, "strides", 1, 1), dilations = window_attribute(call, "dilations", 1, 1);
  const Shape pads = window_attribute(call, "pads", 2, 0);
  const std::string padding = call.text("auto_pad", "NOTSET");
  Slides slides;
  for (size_t axis = 0; axis < axes; ++axis) {
    Slide& slide = slides[2 - axes + axis];
    slide = {call[0].shape()[2 + axis], taps[axis], strides[axis], dilations[axis], pads[axis], pads[axes + axis]};
    base::require(slide.taps > 0 && slide.taps <= 1 << 15, "its window is empty or too large");
    if (!padding.starts_with("SAME")) continue;
    const int64_t covered = (base::ceil_div(slide.input, slide.stride) - 1) * slide.stride + slide.reach();
    const int64_t total = std::max<int64_t>(covered - slide.input, 0);
    slide.before = (total + (padding == "SAME_LOWER" ? 1 : 0)) / 2;
    slide.after = total - slide.before;
  }
  return slides;
}

ir::Window window_of(const Slides& slides) {
  const auto of = [&](size_t axis, int64_t Slide::*field) { return static_cast<int>(slides[axis].*field); };
  return {of(0, &Slide::taps),   of(1, &Slide::taps),   of(0, &Slide::stride),   of(1, &Slide::stride),
          of(0, &Slide::before), of(1, &Slide::before), of(0, &Slide::dilation), of(1, &Slide::dilation)};
}

TensorInfo input_image(Call& call, bool exactly) {
  // A constant with a copy for each sample, such as a grid of positions, stands for a batch too.
  if (call.batch.from_end == 0 && call.scope.batch > 1 && call[0].rank() > 2 && call[0].shape()[0] == call.scope.batch)
    call.batch = {std::ssize(call[0].layout.axes)};
  const Tensor x = call.operand(0);
  const Shape shape = x.shape();
  return call.to.image(shape.size() == 3 ? call.to.reshape(x, {shape[0], shape[1], 1, shape[2]}) : x, exactly);
}

Tensor like_input(Call& call, const Tensor& y) {
  const Shape shape = y.shape();
  return call[0].rank() == 3 ? call.to.reshape(y, {1, shape[1], shape[3]}) : y;
}

// Sets the taps of each window along `axis` side by side, along `tap_axis`.
Tensor unfold(Lowering& to, const Tensor& x, size_t axis, size_t tap_axis, const Slide& slide) {
  const Tensor padded = pad_with(to, x, axis, slide.before, slide.after, 0);
  std::vector<Tensor> taps;
  for (int64_t tap = 0; tap < slide.taps; ++tap)
    taps.push_back(to.slice(padded, axis, tap * slide.dilation, slide.output(false), slide.stride));
  return concat(to, taps, tap_axis);
}

// A convolution's kernels need a stored weight of their own. A product of patches takes any.
Tensor multiply_patches(Lowering& to, const TensorInfo& image, const Tensor& weight, const Slides& slides,
                        int64_t groups) {
  const int64_t depth = image.stored.channels / groups, filters = weight.shape()[0] / groups;
  const int64_t height = slides[0].output(false), width = slides[1].output(false);
  const int64_t taps = slides[0].taps * slides[1].taps;
  const Tensor pixels = to.reshape(from_image(image).transposed({0, 2, 3, 1}),
                                   {image.stored.height, image.stored.width, groups, 1, 1, depth});
  const Tensor patches = unfold(to, unfold(to, pixels, 1, 4, slides[1]), 0, 3, slides[0]);
  const Tensor rows = to.reshape(patches, {height * width, groups, taps * depth}).transposed({1, 0, 2});
  const Tensor columns = to.reshape(to.reshape(weight, {groups, filters, depth, taps}).transposed({0, 3, 2, 1}),
                                    {groups, taps * depth, filters});
  return to.reshape(matmul(to, rows, columns).transposed({0, 2, 1}), {1, groups * filters, height, width});
}

Tensor convolve(Call& call, bool transposed) {
  Lowering& to = call.to;
  const TensorInfo x = input_image(call, false);
  const Shape sizes = call[1].shape();
  const int64_t groups = call.integer("group", 1), channels = x.stored.channels;
  base::require(
      sizes.size() == call[0].rank() && groups > 0 && groups <= channels && sizes[0] % groups == 0 &&
          (transposed ? sizes[0] : sizes[1] * groups) == channels,
      "its weight of " + base::format_shape(sizes) + " does not suit " + std::to_string(channels) + " channels");
  const Slides slides = slides_of(call, {sizes.begin() + 2, sizes.end()});
  const auto with_bias = [&](const Tensor& y) {
    return like_input(call, call.has(2) ? plus(to, y, to.reshape(call[2], {y.shape()[1], 1, 1})) : y);
  };
  if (!to.can_claim(call[1]) || call[1].host->shape != sizes) {
    base::require(!transposed, "its weight is computed, or is shared with another node, which only Conv allows");
    base::require(call[1].batch.from_end == 0, "its weight holds the samples of a batch");
    return with_bias(multiply_patches(to, x, call[1], slides, groups));
  }
  const ir::ConvShape shape{.window = window_of(slides), .groups = static_cast<int>(groups)};
  const int weight = to.claim(call[1], {.taps = shape.window.taps()});
  Tensor y;
  if (transposed) {
    base::require(!call.node.attributes.contains("output_shape") && !call.text("auto_pad", "").starts_with("SAME"),
                  "it is supported with explicit pads");
    Shape sides = window_attribute(call, "output_padding", 1, 0);
    sides.insert(sides.begin(), 2 - sides.size(), 0);
    for (size_t axis = 0; axis < 2; ++axis) {
      const Slide& slide = slides[axis];
      sides[axis] += (slide.input - 1) * slide.stride + slide.reach() - slide.before - slide.after;
      base::require(sides[axis] > 0, "its pads leave no output");
    }
    const base::ImageShape output = image_shape({sides[0], sides[1], sizes[1] * groups});
    y = from_image(to.add({{x}, {output}, transposed_convolution(shape, x.stored, output, weight)}));
  } else {
    const base::ImageShape output = image_shape({slides[0].output(false), slides[1].output(false), sizes[0]});
    const std::shared_ptr<Slots> slots = to.open_slots(output.channels, false);
    y = from_image(to.add({x}, output, [=](auto& builder, auto& extent, auto& values) {
      return ir::Convolve{{builder.extent(x.stored), extent, shape.window, shape.groups},
                          values[0],
                          builder.operand(weight),
                          builder.master(slots->shift)};
    }));
    y.slots = slots;
  }
  const base::ImageShape swept = transposed ? x.stored : y.stored.stored;
  to.model.rows.back().flops += 2.0 * static_cast<double>(call[1].count()) * swept.height * swept.width;
  return with_bias(y);
}

// The kernel divides by all of a window's taps, and ONNX only by those that count.
Tensor average_correction(Call& call, const Slides& slides, base::ImageShape output) {
  const bool counts_padding = call.integer("count_include_pad") != 0;
  const auto factor = [&](const Slide& slide, int64_t window) {
    return static_cast<double>(slide.taps) / (counts_padding
                                                  ? slide.taps_within(window, -slide.before, slide.input + slide.after)
                                                  : slide.taps_within(window, 0, slide.input));
  };
  call.to.spend(int64_t{output.height} * output.width);
  Numbers factors;
  for (int row = 0; row < output.height; ++row) {
    for (int column = 0; column < output.width; ++column)
      factors.push_back(factor(slides[0], row) * factor(slides[1], column));
  }
  return call.to.constant({output.height, output.width}, factors);
}

Tensor pool(Call& call, ir::PoolKind kind) {
  const TensorInfo x = input_image(call, true);
  const Slides slides = slides_of(call, window_attribute(call, "kernel_shape", 1, 1));
  for (const Slide& slide : slides) {
    base::require(slide.dilation == 1 && std::max(slide.before, slide.after) < slide.taps,
                  "it is supported without dilation, and with pads smaller than its window");
  }
  const bool round_up = call.integer("ceil_mode") != 0;
  const base::ImageShape output =
      image_shape({slides[0].output(round_up), slides[1].output(round_up), x.stored.channels});
  const Tensor y =
      from_image(call.to.add({x}, output, [=, window = window_of(slides)](auto& builder, auto& extent, auto& values) {
        return ir::Pool{{kind, builder.extent(x.stored), extent, window}, values[0]};
      }));
  return like_input(call, kind == ir::PoolKind::max ? y : times(call.to, y, average_correction(call, slides, output)));
}

}  // namespace

void list_window_rules(Rules& rules) {
  rules["Conv"] = [](Call& c) { return convolve(c, false); };
  rules["ConvTranspose"] = [](Call& c) { return convolve(c, true); };
  rules["MaxPool"] = [](Call& c) { return pool(c, ir::PoolKind::max); };
  rules["AveragePool"] = [](Call& c) { return pool(c, ir::PoolKind::average); };
}

}  // namespace convoy::layers::imported
