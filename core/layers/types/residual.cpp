// The sum of two layer lists. In both passes the body comes last, so that a kernel can fuse its last op with the Add.

#include <fmt/core.h>

#include "core/ir/ops/add.hpp"
#include "core/layers/parts/conform.hpp"

namespace convoy::layers {
namespace {

TensorInfo residual(const LayerContext& layer) {
  const TensorInfo body = layer.add_list("body"), shortcut = layer.add_list("shortcut");
  if (body.shape() != shortcut.shape()) {
    layer.fail(fmt::format(
        "its body gives {} but its shortcut gives {}; make them equal, with padding or a 1x1 conv in the shortcut",
        body.text(), shortcut.text()));
  }
  std::vector<TensorInfo> terms{shortcut, body};
  for (TensorInfo& term : terms) {
    if (body.flat || shortcut.flat) term = as_features(layer, term);
    if (body.stored != shortcut.stored) term = in_order(layer, term);
  }
  return combine<ir::Add>(layer, terms, "Add");
}

}  // namespace

void list_residual(LayerTypes& types) {
  types.push_back({{"residual",
                    "the sum of two layer lists",
                    {{"body", OptionType::layer_list, "a list of layers", true},
                     {"shortcut", OptionType::layer_list, "a list of layers; the identity by default"}}},
                   Takes::anything,
                   residual});
}

}  // namespace convoy::layers
