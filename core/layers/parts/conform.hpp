#pragma once

// Brings a layer's inputs into the form that it needs. Each function adds a node only where one is needed.

#include "core/layers/parts/context.hpp"

namespace convoy::layers {

// Copies a flattened image's features into their order.
TensorInfo in_order(const LayerContext& layer, TensorInfo x);
TensorInfo as_features(const LayerContext& layer, const TensorInfo& x);
// Features become the channels of a 1x1 image.
TensorInfo as_image(const LayerContext& layer, const TensorInfo& x);

// All as images if any is one, and else all as features in their order.
std::vector<TensorInfo> of_one_kind(const LayerContext& layer, std::vector<TensorInfo> tensors);

// The tensors that `from` names, two or more, broadcast to one shape as in PyTorch.
std::vector<TensorInfo> broadcast_inputs(const LayerContext& layer);

// Folds tensors of one shape from left to right, by an op with the fields extent, a and b.
template <typename Kind>
TensorInfo combine(const LayerContext& layer, const std::vector<TensorInfo>& tensors, const char* onnx_type) {
  TensorInfo result = tensors.front();
  for (size_t i = 1; i < tensors.size(); ++i) {
    result = layer.add({{result, tensors[i]},
                        result,
                        [shape = result.stored](ir::Builder& builder, const Values& x) {
                          return builder.apply(Kind{builder.extent(shape), x[0], x[1]});
                        },
                        [=](OnnxBuilder& onnx, const Names& x) { return onnx.node(onnx_type, x); }});
  }
  return result;
}

}  // namespace convoy::layers
