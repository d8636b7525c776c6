#include "core/backends/matrix/stem.hpp"

#include <numeric>

#include "core/backends/matrix/tile.hpp"

namespace convoy::backends::matrix {
namespace {

int pixels_in_chunk(const ConvShape& shape) { return 8 / shape.input.channels; }

// Both the next output and the next packed tap must start on a packed column.
int column_step(const ConvShape& shape) { return std::gcd(pixels_in_chunk(shape), shape.window.stride_w); }

ConvShape packed_shape(const ConvShape& shape) {
  ConvShape packed = shape;
  Window& window = packed.window;
  window.width = static_cast<int>(base::ceil_div(shape.window.width, pixels_in_chunk(shape)));
  window.stride_w /= column_step(shape);
  window.dilation_w = pixels_in_chunk(shape) / column_step(shape);
  window.pad_left = 0;
  packed.input.channels = 8;
  packed.input.width = (shape.output.width - 1) * window.stride_w + (window.width - 1) * window.dilation_w + 1;
  return packed;
}

// Where windows lie side by side, as in a patch embedding, each of their rows is one pixel of many channels.
bool has_chunks_in_rows(const ConvShape& shape) {
  const Window& window = shape.window;
  return shape.input.channels < 8 && window.stride_w == window.width && window.dilation_w == 1 &&
         window.pad_left == 0 && shape.input.width == shape.output.width * window.width &&
         window.width * shape.input.channels % 8 == 0;
}

ConvShape rows_as_pixels(ConvShape shape) {
  shape.input.channels *= shape.window.width;
  shape.input.width = shape.output.width;
  shape.window.width = shape.window.stride_w = 1;
  return shape;
}

}  // namespace

bool packs_stem(const ConvShape& shape) {
  constexpr int64_t least_gathered_values = 2 << 20;
  return shape.input.channels < 8 && shape.window.dilation_w == 1 && !has_chunks_in_rows(shape) &&
         shape.output.rows() * shape.filter_size() >= least_gathered_values &&
         packed_shape(shape).input.count() < 2'000'000'000;
}

ConvShape tiled_shape(const ConvShape& shape) {
  if (has_chunks_in_rows(shape)) return rows_as_pixels(shape);
  return packs_stem(shape) ? packed_shape(shape) : shape;
}

TiledOperands pack_operands(Recipe& recipe, const Site& site, const ConvShape& shape, ValueId x, ValueId weight) {
  if (!packs_stem(shape)) return {Tensor{x}, Tensor{weight}};
  const ConvShape packed = packed_shape(shape);
  TiledOperands operands{recipe.scratch(packed.input.count() * 2), Tensor{}};
  if (weight != no_value) operands.weight = recipe.scratch(packed.weight_count() * 2);
  runtime::ProgramSource source = site.source("matrix/pack_stem.cl");
  define_shape(source, packed);
  define_stem(source, shape);
  const auto groups = static_cast<size_t>(base::ceil_div((packed.input.count() + packed.weight_count()) / 8, 256));
  recipe.launches.emplace_back(KernelLaunch{
      source, "pack_stem", {Tensor{x}, operands.x, Tensor{weight}, operands.weight}, {{groups, 1, 1}, {256, 1, 1}}});
  return operands;
}

void define_stem(runtime::ProgramSource& source, const ConvShape& shape) {
  source.define("PACKED_STEM", packs_stem(shape));
  if (!packs_stem(shape)) return;
  source.define("STEM_C", shape.input.channels).define("STEM_W", shape.input.width);
  source.define("STEM_WINDOW_W", shape.window.width).define("STEM_PAD_LEFT", shape.window.pad_left);
  source.define("STEM_STEP", column_step(shape));
}

}  // namespace convoy::backends::matrix
