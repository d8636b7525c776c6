#pragma once

#include <string>
#include <vector>

#include "core/layers/network.hpp"

namespace convoy::layers {

// The figures are the layer's own: those of a residual or a concat leave out the rows nested in it, which follow it.
struct LayerSummary {
  std::string name, type;
  int depth = 0;
  std::vector<int64_t> output;  // one sample's: {channels, height, width} or {features}
  int64_t parameters = 0;       // without running statistics
  int64_t trainable = 0;
  double flops = 0;  // of convolutions and dense layers, forward, for one sample; a multiply-add counts as two
};

struct TensorSummary {
  std::string name;
  std::vector<int64_t> shape;
  std::string state;  // "trained", "running" for a statistic that moves, or "fixed"
};

struct Summary {
  std::vector<LayerSummary> layers;
  int64_t parameters = 0, trainable = 0;
  double flops = 0;
  std::vector<TensorSummary> tensors;  // an imported model's
};

Summary summarize(const Network& network);

// One sample's outputs, as in LayerSummary.
std::vector<int64_t> output_sizes(const Network& network);

// A table with a row for each layer, then the totals. Every line ends in a newline.
std::string describe(const Summary& summary);

}  // namespace convoy::layers
