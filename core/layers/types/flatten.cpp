// Images as features in C, H, W order. It adds no op: see TensorInfo::out_of_order.

#include "core/layers/parts/conform.hpp"

namespace convoy::layers {

void list_flatten(LayerTypes& types) {
  types.push_back({{"flatten", "images as features, in C, H, W order"}, Takes::anything, [](const LayerContext& layer) {
                     return as_features(layer, layer.input);
                   }});
}

}  // namespace convoy::layers
