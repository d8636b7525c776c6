// Softmax over features, or over each pixel's channels. Cross-entropy takes the place of a final one.

#include "core/ir/ops/softmax.hpp"

#include "core/layers/parts/context.hpp"

namespace convoy::layers {
namespace {

TensorInfo softmax(const LayerContext& layer) {
  return layer.add({{layer.input},
                    layer.input,
                    [shape = layer.input.stored](ir::Builder& builder, const Values& x) {
                      return builder.apply(ir::Softmax{builder.extent(shape), x[0]});
                    },
                    [](OnnxBuilder& onnx, const Names& x) {
                      return onnx.node("Softmax", x, {{"axis", int64_t{1}}});
                    }});
}

}  // namespace

void list_softmax(LayerTypes& types) {
  types.push_back({{"softmax", "probabilities over features or channels"}, Takes::ordered, softmax});
}

}  // namespace convoy::layers
