#pragma once

// The launches of kernels/cpu/products.cl, which the convolution algorithms are made of.

#include "core/ops/cpu/tail.hpp"

namespace convoy::ops::cpu {

// Each destination pixel gathers `run` floats from the source at each tap, and multiplies them into `columns`
// channels, once for each group.
struct Product {
  Extent source, destination;
  Window window;
  int groups = 1, run = 1, columns = 1;
  bool depthwise = false;  // one group with a run of 1, in which each column reads its own channel
  bool gradient = false;   // the window is that of the forward pass, from the destination to the source

  int64_t depth() const { return int64_t{window.taps()} * run; }
};

// The columns of one register tile, and of one panel of packed weights.
int panel_columns(const Site& site, const Product& product);
int panel_count(const Site& site, const Product& product);  // in a group

runtime::ProgramSource products(const Site& site, const Product& product);

struct Panels {
  Scratch weights, zeros;
};

Panels add_packing(Recipe& recipe, const Site& site, const Product& product, ValueId weight);

// What happens to the sums. A pool comes before the tail, and moments are those of the tail's result.
struct Epilogue {
  ValueId bias = no_value;
  const Pool* pool = nullptr;  // max, over 2x2 cells
  Tail tail;
  const Moments* moments = nullptr;
};

void add_product(Recipe& recipe, const Site& site, const Product& product, const Argument& source, const Panels& panels,
                 const Argument& destination, const Epilogue& epilogue);

// A weight gradient in parts, each over `pixels` of the destination: [split][group][panel][depth + 1][panel columns].
struct Splits {
  Scratch sums;
  int pixels = 0;
};

Splits add_gradient_splits(Recipe& recipe, const Site& site, const Product& product, const Argument& source,
                           const Argument& dy);
void add_unpacking(Recipe& recipe, const Site& site, const Product& product, const Splits& splits,
                   const ConvWeightGradient& op);

}  // namespace convoy::ops::cpu
