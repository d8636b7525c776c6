#include "core/backends/cpu/product.hpp"

#include <algorithm>

#include "core/backends/cpu/streams.hpp"
#include "core/backends/window_defines.hpp"

namespace convoy::backends::cpu {
namespace {

constexpr int row_unit = 12;  // whole tiles, and whole cells of a fused pool

// A work-item's share, sized so that its operands fit in 512 KiB of second-level cache.
constexpr int most_rows = 96, most_columns = 128, most_run = 512, most_depth = 1152;
// These keep a weight gradient's two packed operands, which are private, under 128 KiB.
constexpr int gradient_chunk = 112, gradient_rows = 128;

// Below this, a split of the weight gradient costs more to add up than it saves.
constexpr int least_split_pixels = 512;

Arguments geometry_arguments(const Product& product) {
  return {product.source.channels, product.run, product.destination.channels, product.columns,
          int32_t{product.depthwise}};
}

Product product_between(const Extent& source, const Extent& destination, const ConvShape& shape) {
  const bool depthwise = shape.groups > 1 && shape.groups == source.channels && shape.groups == destination.channels;
  return {.source = source,
          .destination = destination,
          .window = shape.window,
          .groups = depthwise ? 1 : shape.groups,
          .run = source.channels / shape.groups,
          .columns = depthwise ? destination.channels : destination.channels / shape.groups,
          .depthwise = depthwise};
}

BlockLimits usual_limits(const Site& site, const Product& product) {
  return {row_unit, panel_columns(site, product), most_rows, most_columns};
}

int block_panels_within(const Product& product, const BlockLimits& limits) {
  return even_piece(pieces(product.columns, limits.panel_columns), limits.most_columns / limits.panel_columns);
}

bool pools_cells_of(const Site& site, const Pool& pool, const Convolve& op) {
  const Extent& in = op.shape.output;
  return pool.x == op.y && !site.escapes(op.y, 2) && pool.shape.input == in && is_halving_max_pool(pool.shape) &&
         pool.shape.output == Extent{in.samples, in.height / 2, in.width / 2, in.channels};
}

}  // namespace

Product forward_product(const ConvShape& shape) { return product_between(shape.input, shape.output, shape); }

Product gradient_product(const ConvShape& shape) {
  Product product = product_between(shape.output, shape.input, shape);
  product.gradient = true;
  return product;
}

Arguments Epilogue::output_arguments() const {
  return Arguments{Tensor{tail.result}, Tensor{pool ? pool->choice : no_value}} + tail.arguments() +
         Arguments{pool ? 2 : 1};
}

Epilogue find_epilogue(const Site& site) {
  const auto* op = site.op<Convolve>();
  if (!op) return {.tail = find_tail(site, 1, site.op<ConvDataGradient>()->dx)};
  if (const auto* pool = site.op<Pool>(1); pool && pools_cells_of(site, *pool, *op))
    return {.bias = op->bias, .pool = pool, .tail = find_tail(site, 2, pool->y)};
  return {.bias = op->bias, .tail = find_tail(site, 1, op->y)};
}

Epilogue find_epilogue_with_moments(const Site& site) {
  Epilogue epilogue = find_epilogue(site);
  const auto* moments = site.op<Moments>(epilogue.tail.end);
  if (moments && !epilogue.pool && moments->x == epilogue.tail.result &&
      moments->extent == site.op<Convolve>()->shape.output)
    epilogue.moments = moments;
  return epilogue;
}

// A stem's few channels would make runs too short to pay for their set-up. Once its image is padded, which costs
// little, a whole row of the window is one run.
Input add_input(Recipe& recipe, const Site& site, const ConvShape& shape, ValueId x) {
  Product product = forward_product(shape);
  const Window& window = shape.window;
  const int channels = shape.input.channels;
  const Extent padded{shape.input.samples,
                      (shape.output.height - 1) * window.stride_h + (window.height - 1) * window.dilation_h + 1,
                      (shape.output.width - 1) * window.stride_w + window.width, channels};
  const bool is_stem = channels < 16 && shape.groups == 1 && window.width > 1 && window.dilation_w == 1;
  if (!is_stem || room_for(site, padded.count()) == 0) return {product, Tensor{x}};

  const Scratch image = storage_scratch(recipe, site, padded.count());
  add_launch(recipe, products(site, product), "pad_image", {padded.height, padded.samples, 1},
             {{Tensor{site.graph.state}, Tensor{x}, image, shape.input.height, shape.input.width * channels,
               window.pad_top, window.pad_left * channels, padded.width * channels}});
  product.source = padded;
  product.run = window.width * channels;
  product.window.width = 1;
  product.window.pad_top = product.window.pad_left = 0;
  return {product, image};
}

int panel_columns(const Site& site, const Product& product) {
  if (product.panel != 0) return product.panel;
  const int width = vector_width(site);
  const bool fills_four = base::round_up(product.columns, 4 * width) == base::round_up(product.columns, 2 * width);
  return width == 4 || (width == 16 && fills_four) ? 4 * width : 2 * width;
}

int panel_count(const Site& site, const Product& product) {
  return pieces(product.columns, panel_columns(site, product));
}

runtime::ProgramSource products(const Site& site, const Product& product, const std::string& file) {
  return program(site, file)
      .define("VECTORS", panel_columns(site, product) / vector_width(site))
      .define("TILE_ROWS", tile_rows)
      .define("MOST_ROWS", most_rows)
      .define("MOST_COLUMNS", most_columns)
      .define("MOST_RUN", most_run)
      .define("GRADIENT_CHUNK", gradient_chunk)
      .define("GRADIENT_ROWS", gradient_rows)
      .define("GRADIENT_COLUMNS", gradient_columns)
      .define("PACK_DEPTH", pack_depth);
}

Arguments filter_arguments(const Product& product) {
  const int taps = product.window.taps(), columns = product.columns, run = product.run;
  // A data gradient's columns are the filters' input channels.
  if (product.gradient && !product.depthwise) return {columns, taps, run, 1, columns, taps * columns};
  return {columns, taps, run, taps * run, run, 1};
}

Panels add_packing(Recipe& recipe, const Site& site, const Product& product, ValueId weight) {
  const int panels = panel_count(site, product);
  const Panels packed{float_scratch(recipe, product.depth() * product.groups * panels * panel_columns(site, product)),
                      float_scratch(recipe, most_run)};
  add_launch(recipe, products(site, product), "pack_weights",
             {panels, pieces(product.depth(), pack_depth), product.groups},
             {{Tensor{weight}, packed.weights, packed.zeros}, filter_arguments(product)});
  recipe.mark_last_as_packing();
  return packed;
}

Blocking choose_blocking(const Site& site, const Product& product, const BlockLimits& limits) {
  const Extent& out = product.destination;
  const Window phases = product.gradient ? product.window : Window{};
  const int panels = pieces(product.columns, limits.panel_columns);
  Blocking blocking{
      .rows = int64_t{out.samples} * pieces(out.height, phases.stride_h) * pieces(out.width, phases.stride_w),
      .phases = int64_t{phases.stride_h} * phases.stride_w,
      .block_panels = block_panels_within(product, limits)};
  blocking.block_rows = even_piece(blocking.rows, limits.most_rows, limits.row_unit);
  const auto too_few = [&] {
    return blocking.phases * product.groups * pieces(blocking.rows, blocking.block_rows) *
               pieces(panels, blocking.block_panels) <
           wanted_items(site);
  };
  // Large blocks stay about square, since each operand is fetched once for a block.
  while (too_few() && blocking.block_panels * limits.panel_columns > most_columns)
    blocking.block_panels = pieces(blocking.block_panels, 2);
  while (too_few() && blocking.block_rows > most_columns) blocking.block_rows -= limits.row_unit;
  while (too_few() && blocking.block_panels > 1) blocking.block_panels = pieces(blocking.block_panels, 2);
  while (too_few() && blocking.block_rows > 2 * limits.row_unit) blocking.block_rows -= limits.row_unit;
  return blocking;
}

Arguments block_arguments(const Product& product, const Blocking& blocking) {
  return axis_arguments(product.source, product.destination, product.window) + geometry_arguments(product) +
         Arguments{int32_t{product.gradient}, blocking.block_rows, blocking.block_panels};
}

int most_block_panels(const Site& site, const Product& product) {
  return block_panels_within(product, usual_limits(site, product));
}

int run_chunk(const Product& product) {
  return even_piece(product.run, std::clamp(most_depth / product.window.taps() / 16 * 16, 16, most_run), 16);
}

void add_product(Recipe& recipe, const Site& site, const Product& product, const Argument& source, const Panels& panels,
                 const Epilogue& epilogue) {
  const Blocking blocking = choose_blocking(site, product, usual_limits(site, product));
  const int row_blocks = pieces(blocking.rows, blocking.block_rows);
  const int column_blocks = product.groups * pieces(panel_count(site, product), blocking.block_panels);
  Argument moments = Tensor{};
  if (epilogue.moments) moments = float_scratch(recipe, int64_t{2} * row_blocks * product.destination.channels);
  add_launch(recipe, epilogue.tail.added_to(products(site, product)), "convolve",
             {column_blocks, row_blocks, blocking.phases},
             {{Tensor{site.graph.state}, source, panels.weights, panels.zeros, Tensor{epilogue.bias}, moments},
              epilogue.output_arguments(),
              block_arguments(product, blocking),
              {run_chunk(product)}});
  if (epilogue.moments)
    add_moments_merge(recipe, site, *epilogue.moments, std::get<Scratch>(moments), blocking.block_rows);
}

Splits make_splits(Recipe& recipe, const Site& site, const Product& product, int sample_terms, int wanted) {
  const int64_t floats =
      (product.depth() + 1) * product.groups * panel_count(site, product) * panel_columns(site, product);
  const int64_t all_terms = int64_t{product.destination.samples} * sample_terms;
  const int terms = pieces(all_terms, std::clamp<int64_t>(room_for(site, floats), 1, wanted));
  const int count = pieces(all_terms, terms);
  return {float_scratch(recipe, floats * count), count, terms, sample_terms};
}

Splits add_gradient_splits(Recipe& recipe, const Site& site, const Product& product, const Argument& source,
                           const Argument& dy) {
  const int part_rows = even_piece(product.run, gradient_rows, 16), parts = pieces(product.run, part_rows);
  const int column_blocks = product.groups * pieces(product.columns, gradient_columns);
  const int wanted = std::min(pieces(wanted_items(site), int64_t{parts} * column_blocks),
                              pieces(product.destination.rows(), least_split_pixels));
  const Splits splits = make_splits(recipe, site, product, static_cast<int>(product.destination.pixels()), wanted);
  // Each block of columns packs the source again, so they are made wider where enough work-items remain.
  const int wide_blocks = product.groups * pieces(product.columns, most_columns);
  const bool widens = !product.depthwise && 2 * int64_t{wide_blocks} * parts * splits.count >= wanted_items(site);
  add_launch(recipe, products(site, product), "weight_gradient",
             {widens ? wide_blocks : column_blocks, parts, splits.count},
             {{Tensor{site.graph.state}, source, dy, splits.sums},
              axis_arguments(product.source, product.destination, product.window),
              geometry_arguments(product),
              {part_rows, widens ? most_columns : gradient_columns, splits.terms}});
  return splits;
}

void add_unpacking(Recipe& recipe, const Site& site, const Product& product, const Splits& splits,
                   const ConvWeightGradient& op) {
  add_launch(recipe, products(site, product), "unpack_gradient",
             {pieces(product.depth() + 1, pack_depth), panel_count(site, product), product.groups},
             {{Tensor{site.graph.state}, splits.sums, Tensor{op.dweight}, Tensor{op.dbias}, product.columns,
               static_cast<int32_t>(product.depth()), splits.sample_terms, splits.terms}});
}

}  // namespace convoy::backends::cpu
