#include "core/backends/portable/product.hpp"

#include <numeric>

#include "core/backends/window_defines.hpp"

namespace convoy::backends::portable {
namespace {

// How far apart the taps lie that meet one input pixel.
int tap_step(int stride, int dilation) { return stride / std::gcd(stride, dilation); }

int run_length(const Convolution& convolution, const ProductSize& size) {
  if (convolution.epilogue.writes_mask()) return 8;
  return size.columns % 4 == 0 && size.split_stride % 4 == 0 ? 4 : 1;
}

runtime::ProgramSource product_source(const Convolution& convolution, const ProductSize& size,
                                      const ProductTile& tile) {
  const ConvShape& shape = convolution.shape;
  runtime::ProgramSource source = convolution.program("product.cl");
  define_window(source, shape.input, shape.output, shape.window);
  source.define("IN_C", shape.input.channels).define("OUT_C", shape.output.channels).define("GROUPS", shape.groups);
  source.define("TAP_STEP_H", tap_step(shape.window.stride_h, shape.window.dilation_h));
  source.define("TAP_STEP_W", tap_step(shape.window.stride_w, shape.window.dilation_w));
  source.define("POINTWISE", shape.is_pointwise()).define("RUN", run_length(convolution, size));
  source.define("BATCHES", size.batches).define("ROWS", size.rows).define("COLUMNS", size.columns);
  source.define("TILE_ROWS", tile.rows).define("TILE_COLUMNS", tile.columns).define("TILE_DEPTH", tile.depth);
  source.define("ITEM_ROWS", tile.item_rows).define("SPLITS", tile.splits);
  source.define("SPLIT_DEPTH", tile.split_depth(size)).define("SPLIT_STRIDE", size.split_stride);
  // With vector loads, 8x8 sums fit 128 registers. A compiler that takes a few more halves the groups that run
  // together.
  if (tile.item_rows == 8 && shape.input.channels / shape.groups % 4 == 0 &&
      shape.output.channels / shape.groups % 4 == 0) {
    source.define("RESIDENT_GROUPS", 512 / tile.group_size());
  }
  source.define("SUMS_BIAS", convolution.dbias != no_value);
  source.define("TAKES_MOMENTS", convolution.moments != nullptr && tile.splits == 1);
  return source;
}

class ProductBuilder {
 public:
  ProductBuilder(Recipe& recipe, const Site& site, const Convolution& convolution, const ProductTile& tile)
      : recipe_(recipe),
        site_(site),
        convolution_(convolution),
        tile_(tile),
        size_(product_size(convolution)),
        source_(product_source(convolution, size_, tile)) {}

  void append_whole() {
    if (convolution_.pass == Pass::weight_gradient)
      return multiply(convolution_.epilogue.result, convolution_.dbias, {});
    if (convolution_.moments == nullptr) return multiply(Tensor{}, no_value, convolution_.epilogue);
    const int64_t slices = base::ceil_div(size_.rows, tile_.rows);
    const Scratch partials = plain::real_scratch(recipe_, site_, slices * 2 * convolution_.shape.output.channels);
    multiply(partials, no_value, convolution_.epilogue);
    plain::append_moments_merge(recipe_, site_, *convolution_.moments, partials, tile_.rows);
  }

  void append_split() {
    const Scratch copies = plain::real_scratch(recipe_, site_, tile_.splits * size_.split_stride);
    multiply(copies, no_value, {});
    if (convolution_.pass == Pass::weight_gradient) return sum_weight_gradients(copies);
    recipe_.launches.emplace_back(launch_over(size_.split_stride / run_length(convolution_, size_), source_,
                                              "finish_splits", Arguments{copies} + convolution_.epilogue.arguments(),
                                              tile_.group_size()));
    if (convolution_.moments != nullptr) convolution_.moments->plain(recipe_, site_);
  }

 private:
  void multiply(const Argument& floats, ValueId dbias, const Epilogue& epilogue) {
    const Arguments first{convolution_.a, convolution_.b, floats, Tensor{dbias}, Tensor{site_.graph.state}};
    recipe_.launches.emplace_back(launch_over(tile_.count_in(size_) * tile_.splits * tile_.group_size(), source_,
                                              "tiled_product", first + epilogue.arguments(), tile_.group_size()));
  }

  void sum_weight_gradients(Scratch copies) {
    plain::append_slice_sum(recipe_, site_,
                            {.partials = copies,
                             .slices = tile_.splits,
                             .columns = size_.split_stride,
                             .head_columns = convolution_.shape.weight_count(),
                             .head = convolution_.epilogue.result,
                             .tail = convolution_.dbias});
  }

  Recipe& recipe_;
  const Site& site_;
  const Convolution& convolution_;
  ProductTile tile_;
  ProductSize size_;
  runtime::ProgramSource source_;
};

}  // namespace

ProductSize product_size(const Convolution& convolution) {
  const auto& [input, output, window, groups, algorithm] = convolution.shape;
  const int64_t filters = output.channels / groups, filter_size = convolution.shape.filter_size();
  if (convolution.pass == Pass::forward) return {groups, output.rows(), filters, filter_size, output.count()};
  if (convolution.pass == Pass::weight_gradient) {
    const int64_t biases = convolution.dbias != no_value ? output.channels : 0;
    return {groups, filters, filter_size, output.rows(), convolution.shape.weight_count() + biases};
  }
  const int64_t phase_pixels =
      base::ceil_div(input.height, window.stride_h) * base::ceil_div(input.width, window.stride_w);
  const int64_t phase_taps = base::ceil_div(window.height, tap_step(window.stride_h, window.dilation_h)) *
                             base::ceil_div(window.width, tap_step(window.stride_w, window.dilation_w));
  return {int64_t{groups} * window.stride_h * window.stride_w, input.samples * phase_pixels, input.channels / groups,
          phase_taps * filters, input.count()};
}

void append_product(Recipe& recipe, const Site& site, const Convolution& convolution, const Tuning& tuning) {
  const ProductTile tile = ProductTile::from(tuning);
  ProductBuilder builder(recipe, site, convolution, tile);
  if (tile.splits > 1) return builder.append_split();
  builder.append_whole();
}

}  // namespace convoy::backends::portable
