// Normalises the channels at each position, or a sample's features.

#include "core/ir/ops/layer_norm.hpp"

#include "core/layers/parts/norm.hpp"

namespace convoy::layers {
namespace {

TensorInfo layer_norm(const LayerContext& layer) {
  const Norm norm = Norm::declare(layer);
  return layer.add({{layer.input},
                    layer.input,
                    [=](ir::Builder& builder, const Values& x) {
                      return builder.apply(ir::LayerNormalize{builder.extent(norm.shape), norm.eps, x[0],
                                                              builder.master(norm.scale), builder.master(norm.shift)});
                    },
                    [=, flat = layer.input.flat](OnnxBuilder& onnx, const Names& x) {
                      const std::string rows = flat ? x[0] : onnx.transpose(x[0], {0, 2, 3, 1});
                      const std::string y = onnx.node("LayerNormalization",
                                                      {rows, onnx.parameter(norm.scale), onnx.parameter(norm.shift)},
                                                      {{"epsilon", static_cast<float>(norm.eps)}});
                      return flat ? y : onnx.transpose(y, {0, 3, 1, 2});
                    }});
}

}  // namespace

void list_layer_norm(LayerTypes& types) {
  types.push_back(
      {{"layer_norm", "normalises the channels at each position", {Norm::eps_option()}}, Takes::ordered, layer_norm});
}

}  // namespace convoy::layers
