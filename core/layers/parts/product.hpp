#pragma once

// What the layers with a matrix product share: a weight, an optional bias and their options.

#include "core/layers/parts/context.hpp"

namespace convoy::layers {

std::vector<std::string> activation_names();

// `own` options, then `bias`, `activation` and `init`.
std::vector<OptionRule> product_options(std::vector<OptionRule> own);

// Fans are counted as PyTorch counts them.
Initializer weight_initializer(const std::string& init, const std::vector<int64_t>& shape);

struct ProductParameters {
  int weight = ir::no_parameter, bias = ir::no_parameter;

  Names onnx_inputs(const OnnxBuilder& onnx, const std::string& x) const;
};

// The weight is used at `positions` places of a sample.
ProductParameters declare_product(const LayerContext& layer, const std::vector<int64_t>& weight_shape, int64_t taps,
                                  int filters, int64_t positions);

// Each is a Node::lower. The extents of `shape` are filled in for each graph.
decltype(Node::lower) convolution(const ir::ConvShape& shape, base::ImageShape input, base::ImageShape output,
                                  const ProductParameters& parameters);
decltype(Node::lower) transposed_convolution(const ir::ConvShape& shape, base::ImageShape input,
                                             base::ImageShape output, int weight);

// Applies a weight of [units][channels] at each position of an image.
TensorInfo at_each_position(const LayerContext& layer, const TensorInfo& x, int units,
                            const ProductParameters& parameters);

}  // namespace convoy::layers
