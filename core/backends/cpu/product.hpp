#pragma once

// The launches of kernels/cpu/products.cl, which the convolution algorithms are made of.

#include "core/backends/cpu/tail.hpp"

namespace convoy::backends::cpu {

// Each destination pixel gathers `run` floats from the source at each tap, and multiplies them into `columns`
// channels, once for each group.
struct Product {
  Extent source, destination;
  Window window;
  int groups = 1, run = 1, columns = 1;
  bool depthwise = false;  // one group with a run of 1, in which each column reads its own channel
  bool gradient = false;   // the window is that of the forward pass, from the destination to the source
  int panel = 0;           // a panel's columns, where another product in the same program sets them

  int64_t depth() const { return int64_t{window.taps()} * run; }
};

Product forward_product(const ConvShape& shape);  // also that of the weight gradient
Product gradient_product(const ConvShape& shape);

// A convolution's input as a forward pass or a weight gradient reads it, perhaps after a launch that pads it.
struct Input {
  Product product;
  Argument memory;
};

Input add_input(Recipe& recipe, const Site& site, const ConvShape& shape, ValueId x);

// The columns of one register tile, and of one panel of packed weights.
int panel_columns(const Site& site, const Product& product);
int panel_count(const Site& site, const Product& product);  // in a group

// The steps of a panel that a work-item packs, and the columns that one takes of a weight gradient.
inline constexpr int pack_depth = 64, gradient_columns = 64;

// Six rows of two vectors fill 12 of AVX2's 16 registers, and six of four fill 24 of AVX-512's or NEON's 32.
inline constexpr int tile_rows = 6;

// A program that is built on the tile.
runtime::ProgramSource products(const Site& site, const Product& product, const std::string& file = "products.cl");

// FILTER_PARAMETERS of kernels/cpu/pack.cl.
Arguments filter_arguments(const Product& product);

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

  size_t end() const { return tail.end + (moments != nullptr ? 1 : 0); }  // the count of the site's ops
  // OUTPUT_PARAMETERS of kernels/cpu/output.cl.
  Arguments output_arguments() const;
};

// All but the moments, for a site that starts with a Convolve or a ConvDataGradient.
Epilogue find_epilogue(const Site& site);
Epilogue find_epilogue_with_moments(const Site& site);  // of a Convolve

// A strided data gradient is a product of its own for each phase of the stride.
struct Blocking {
  int64_t rows = 0, phases = 1;
  int block_rows = 0, block_panels = 0;
};

struct BlockLimits {
  int row_unit, panel_columns, most_rows, most_columns;
};

Blocking choose_blocking(const Site& site, const Product& product, const BlockLimits& limits);

// BLOCK_PARAMETERS of kernels/cpu/block.cl.
Arguments block_arguments(const Product& product, const Blocking& blocking);

// How many panels a work-item takes at most, and how much of the run it multiplies at a time.
int most_block_panels(const Site& site, const Product& product);
int run_chunk(const Product& product);

void add_product(Recipe& recipe, const Site& site, const Product& product, const Argument& source, const Panels& panels,
                 const Epilogue& epilogue);

// A weight gradient in parts, each a sum over consecutive pixels or tiles.
struct Splits {
  Scratch sums;  // [split][group][panel][depth + 1][panel columns]
  int count = 0;
  int terms = 0, sample_terms = 0;  // in a split, and in a sample
};

// About `wanted` splits, or as many as one buffer holds.
Splits make_splits(Recipe& recipe, const Site& site, const Product& product, int sample_terms, int wanted);

Splits add_gradient_splits(Recipe& recipe, const Site& site, const Product& product, const Argument& source,
                           const Argument& dy);
void add_unpacking(Recipe& recipe, const Site& site, const Product& product, const Splits& splits,
                   const ConvWeightGradient& op);

}  // namespace convoy::backends::cpu
