#pragma once

// The tiled product of kernels/portable/product.cl, which does any pass of any convolution.

#include "core/backends/portable/convolution.hpp"

namespace convoy::backends::portable {

// A pass as a batch of matrix products; kernels/portable/loaders.cl has the table.
struct ProductSize {
  int64_t batches = 1, rows = 0, columns = 0;
  int64_t depth = 0;         // the deepest batch's
  int64_t split_stride = 0;  // the floats in one split's copy of the result
};

ProductSize product_size(const Convolution& convolution);

struct ProductTile {
  int rows = 0, columns = 0, depth = 0;
  int item_rows = 0;  // a work-item has this many rows of 8 columns
  int splits = 1;     // of the depth

  int group_size() const { return rows / item_rows * (columns / 8); }
  int64_t count_in(const ProductSize& size) const {
    return size.batches * base::ceil_div(size.rows, rows) * base::ceil_div(size.columns, columns);
  }
  int64_t split_depth(const ProductSize& size) const {
    return base::round_up(base::ceil_div(size.depth, splits), depth);
  }
  Tuning as_tuning() const;
  static ProductTile from(const Tuning& tuning);
};

// The tiles that the device can run, with the best guess first. None if it is too small for any.
std::vector<Tuning> product_tunings(const Convolution& convolution, const Target& target);

void append_product(Recipe& recipe, const Site& site, const Convolution& convolution, const Tuning& tuning);

}  // namespace convoy::backends::portable
