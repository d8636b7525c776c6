// Joins tensors by channel, or by feature: those that `from` names, or the results of several layer lists.

#include <fmt/core.h>

#include <algorithm>

#include "core/layers/parts/conform.hpp"
#include "core/layers/parts/join.hpp"

namespace convoy::layers {
namespace {

std::vector<TensorInfo> concat_parts(const LayerContext& layer) {
  if (layer.spec.lists.empty()) {
    if (layer.inputs.empty()) layer.fail("it needs 'branches', a list of layer lists, or 'from', a list of names");
    return of_one_kind(layer, layer.inputs);
  }
  if (layer.inputs.size() > 1) layer.fail("it has both branches and several names in from; give one of them");
  std::vector<TensorInfo> parts;
  for (const auto& list : layer.spec.lists) parts.push_back(in_order(layer, layer.add_list(list.first)));
  return parts;
}

TensorInfo concat(const LayerContext& layer) {
  std::vector<TensorInfo> parts = concat_parts(layer);
  const auto name_of = [&](size_t part) {
    return layer.spec.lists.empty() ? fmt::format("'{}'", layer.spec.from[part]) : fmt::format("branch {}", part);
  };
  const TensorInfo first = parts.front();
  const bool flat = std::ranges::any_of(parts, &TensorInfo::flat);
  std::vector<int> part_channels;
  int64_t channels = 0;
  for (size_t i = 0; i < parts.size(); ++i) {
    if (parts[i].stored.height != first.stored.height || parts[i].stored.width != first.stored.width) {
      layer.fail(fmt::format("{} gives {} but {} gives {}; only their channels may differ", name_of(0), first.text(),
                             name_of(i), parts[i].text()));
    }
    if (flat) parts[i] = as_features(layer, parts[i]);
    channels += part_channels.emplace_back(parts[i].stored.channels);
  }
  const base::ImageShape shape = layer.output_shape(channels, first.stored.height, first.stored.width);
  return layer.add({parts,
                    {shape, flat},
                    [=](ir::Builder& builder, const Values& x) {
                      return builder.apply(extending_earlier_joins(builder, {builder.extent(shape), x, part_channels}));
                    },
                    [](OnnxBuilder& onnx, const Names& x) {
                      return onnx.node("Concat", x, {{"axis", int64_t{1}}});
                    }});
}

}  // namespace

void list_concat(LayerTypes& types) {
  const LayerRules rules{"concat",
                         "earlier layers, or several layer lists' results, joined by channel",
                         {{"branches", OptionType::layer_lists, "a list of layer lists"}}};
  types.push_back({.rules = rules, .takes = Takes::anything, .add = concat, .joins = true});
}

}  // namespace convoy::layers
