#pragma once

#include <array>

#include "core/layers/parts/context.hpp"

namespace convoy::layers {

// A window over a layer's input, for convolution and pooling. Pairs are {height, width}.
struct Sliding {
  std::array<int, 2> size{1, 1}, stride{1, 1}, dilation{1, 1};
  std::array<int, 2> pad_before{}, pad_after{};

  // Reads the `padding` option, so the other fields must be set by then.
  void read_padding(const LayerContext& layer);
  // Fails if the window does not fit.
  base::ImageShape output_shape(const LayerContext& layer, int channels) const;
  ir::Window window() const;
  OnnxGraph::Attributes onnx_attributes() const;

 private:
  int64_t reach(size_t axis) const { return int64_t{size[axis] - 1} * dilation[axis] + 1; }
};

}  // namespace convoy::layers
