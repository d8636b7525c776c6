// The elementwise product of the tensors that `from` names. Features and 1x1 images are broadcast over images.

#include "core/ir/ops/multiply.hpp"

#include "core/layers/parts/conform.hpp"

namespace convoy::layers {

void list_multiply(LayerTypes& types) {
  const auto add = [](const LayerContext& layer) {
    return combine<ir::Multiply>(layer, broadcast_inputs(layer), "Mul");
  };
  types.push_back(
      {.rules = {"multiply", "the product of earlier layers"}, .takes = Takes::anything, .add = add, .joins = true});
}

}  // namespace convoy::layers
