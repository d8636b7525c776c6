// The sum of the tensors that `from` names. Features and 1x1 images are broadcast over images.

#include "core/ir/ops/add.hpp"

#include "core/layers/parts/conform.hpp"

namespace convoy::layers {

void list_add(LayerTypes& types) {
  const auto add = [](const LayerContext& layer) { return combine<ir::Add>(layer, broadcast_inputs(layer), "Add"); };
  types.push_back({.rules = {"add", "the sum of earlier layers"}, .takes = Takes::anything, .add = add, .joins = true});
}

}  // namespace convoy::layers
