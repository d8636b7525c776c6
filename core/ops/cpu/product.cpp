#include "core/ops/cpu/product.hpp"

#include <algorithm>

#include "core/ops/cpu/streams.hpp"

namespace convoy::ops::cpu {
namespace {

// Six rows of two vectors fill 12 of AVX2's 16 registers, and six of four fill 24 of AVX-512's or NEON's 32.
constexpr int tile_rows = 6;
constexpr int row_unit = 12;  // whole tiles, and whole cells of a fused pool

// A work-item's share, sized so that its operands fit in 512 KiB of second-level cache.
constexpr int most_rows = 96, most_columns = 128, most_run = 512, most_depth = 1152;
constexpr int gradient_chunk = 256, gradient_columns = 64, gradient_rows = 128;
constexpr int pack_depth = 64;

// Below this, a split of the weight gradient costs more to add up than it saves.
constexpr int least_split_pixels = 2 * gradient_chunk;

Arguments geometry_arguments(const Product& product) {
  return {product.source.channels, product.run, product.destination.channels, product.columns,
          int32_t{product.depthwise}};
}

// A strided data gradient is a product of its own for each phase of the stride.
struct Blocking {
  int64_t rows = 0, phases = 1;
  int block_rows = 0, block_panels = 0;
};

Blocking choose_blocking(const Site& site, const Product& product) {
  const Extent& out = product.destination;
  const Window phases = product.gradient ? product.window : Window{};
  const int panels = panel_count(site, product);
  Blocking blocking{
      .rows = int64_t{out.samples} * pieces(out.height, phases.stride_h) * pieces(out.width, phases.stride_w),
      .phases = int64_t{phases.stride_h} * phases.stride_w,
      .block_panels = even_piece(panels, most_columns / panel_columns(site, product))};
  blocking.block_rows = even_piece(blocking.rows, most_rows, row_unit);
  const auto too_few = [&] {
    return blocking.phases * product.groups * pieces(blocking.rows, blocking.block_rows) *
               pieces(panels, blocking.block_panels) <
           wanted_items(site);
  };
  while (too_few() && blocking.block_panels > 1) blocking.block_panels = pieces(blocking.block_panels, 2);
  while (too_few() && blocking.block_rows > 2 * row_unit) blocking.block_rows -= row_unit;
  return blocking;
}

}  // namespace

int panel_columns(const Site& site, const Product& product) {
  const int width = vector_width(site);
  const bool fills_four = base::round_up(product.columns, 4 * width) == base::round_up(product.columns, 2 * width);
  return width == 4 || (width == 16 && fills_four) ? 4 * width : 2 * width;
}

int panel_count(const Site& site, const Product& product) {
  return pieces(product.columns, panel_columns(site, product));
}

runtime::ProgramSource products(const Site& site, const Product& product) {
  return program(site, "products.cl")
      .define("VECTORS", panel_columns(site, product) / vector_width(site))
      .define("TILE_ROWS", tile_rows)
      .define("MOST_ROWS", most_rows)
      .define("MOST_COLUMNS", most_columns)
      .define("MOST_RUN", most_run)
      .define("GRADIENT_CHUNK", gradient_chunk)
      .define("GRADIENT_COLUMNS", gradient_columns)
      .define("PACK_DEPTH", pack_depth);
}

Panels add_packing(Recipe& recipe, const Site& site, const Product& product, ValueId weight) {
  const int panels = panel_count(site, product), taps = product.window.taps(), depth = taps * product.run;
  const Panels packed{float_scratch(recipe, product.depth() * product.groups * panels * panel_columns(site, product)),
                      float_scratch(recipe, most_run)};
  // Between columns, taps and places in the run. A data gradient's columns are the filters' input channels.
  const Arguments strides = product.gradient && !product.depthwise
                                ? Arguments{1, product.columns, taps * product.columns}
                                : Arguments{depth, product.run, 1};
  add_launch(
      recipe, products(site, product), "pack_weights", {pieces(depth, pack_depth), panels, product.groups},
      {{Tensor{weight}, packed.weights, packed.zeros, product.columns, taps, product.run, depth * product.columns},
       strides});
  return packed;
}

void add_product(Recipe& recipe, const Site& site, const Product& product, const Argument& source, const Panels& panels,
                 const Argument& destination, const Epilogue& epilogue) {
  const Blocking blocking = choose_blocking(site, product);
  const int row_blocks = pieces(blocking.rows, blocking.block_rows);
  const int column_blocks = product.groups * pieces(panel_count(site, product), blocking.block_panels);
  const int chunk = even_piece(product.run, std::clamp(most_depth / product.window.taps() / 16 * 16, 16, most_run), 16);
  Argument moments = Tensor{};
  if (epilogue.moments) moments = float_scratch(recipe, int64_t{2} * row_blocks * product.destination.channels);
  add_launch(recipe, epilogue.tail.added_to(products(site, product)), "convolve",
             {column_blocks, row_blocks, blocking.phases},
             {{Tensor{site.graph.state}, source, panels.weights, panels.zeros, Tensor{epilogue.bias}, destination,
               Tensor{epilogue.pool ? epilogue.pool->choice : no_value}, moments},
              epilogue.tail.arguments(),
              axis_arguments(product.source, product.destination, product.window),
              geometry_arguments(product),
              {int32_t{product.gradient}, epilogue.pool ? 2 : 1, blocking.block_rows, blocking.block_panels, chunk}});
  if (epilogue.moments)
    add_moments_merge(recipe, site, *epilogue.moments, std::get<Scratch>(moments), blocking.block_rows);
}

Splits add_gradient_splits(Recipe& recipe, const Site& site, const Product& product, const Argument& source,
                           const Argument& dy) {
  const int part_rows = even_piece(product.run, gradient_rows, 16), parts = pieces(product.run, part_rows);
  const int column_blocks = product.groups * pieces(product.columns, gradient_columns);
  const int64_t pixels = product.destination.rows();
  const int wanted_splits = pieces(wanted_items(site), int64_t{parts} * column_blocks);
  const int split_pixels = std::max(pieces(pixels, wanted_splits), least_split_pixels);
  const int count = pieces(pixels, split_pixels);
  const Scratch sums = float_scratch(recipe, (product.depth() + 1) * count * product.groups *
                                                 panel_count(site, product) * panel_columns(site, product));
  add_launch(recipe, products(site, product), "weight_gradient", {column_blocks, parts, count},
             {{Tensor{site.graph.state}, source, dy, sums},
              axis_arguments(product.source, product.destination, product.window),
              geometry_arguments(product),
              {part_rows, split_pixels}});
  return {sums, split_pixels};
}

void add_unpacking(Recipe& recipe, const Site& site, const Product& product, const Splits& splits,
                   const ConvWeightGradient& op) {
  add_launch(
      recipe, products(site, product), "unpack_gradient",
      {pieces(product.depth() + 1, pack_depth), panel_count(site, product), product.groups},
      {{Tensor{site.graph.state}, splits.sums, Tensor{op.dweight}, Tensor{op.dbias}, product.columns,
        static_cast<int32_t>(product.depth()), static_cast<int32_t>(product.destination.pixels()), splits.pixels}});
}

}  // namespace convoy::ops::cpu
