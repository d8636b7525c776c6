#include "core/layers/network.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/layers/model.hpp"
#include "core/layers/presets.hpp"

namespace convoy::layers {
namespace {

std::vector<config::LayerSpec> layers_of(const config::ModelSpec& spec, int data_classes) {
  if (spec.preset.empty()) {
    if (spec.layers.empty()) throw base::InputError("model: it has no layers; give model.layers or model.preset");
    if (spec.classes) {
      throw base::InputError("model.classes: only a preset takes it; with model.layers, set the last layer's units");
    }
    return spec.layers;
  }
  if (!spec.layers.empty()) throw base::InputError("model: it has both layers and a preset; give one of them");
  if (!spec.classes && data_classes < 1) {
    throw base::InputError("model.preset: the data does not tell the number of outputs; set model.classes");
  }
  const int classes = spec.classes.value_or(data_classes);
  if (classes < 1) throw base::InputError(fmt::format("model.classes: it must be at least 1, not {}", classes));
  return preset_layers(spec.preset, classes, {spec.dropout, spec.drop_path});
}

}  // namespace

Network make_network(const config::ModelSpec& spec, base::ImageShape input, int data_classes) {
  Network network{layers_of(spec, data_classes), input, spec.freeze};
  resolve(network);
  return network;
}

Network ending_at(Network network, const std::string& layer, const std::string& label) {
  Names names;
  for (const LayerSummary& row : resolve(network).rows) names.push_back(row.name);
  if (std::ranges::count(names, layer) == 0) {
    throw base::InputError(fmt::format("{}: no layer is called '{}'; {}", label, layer, base::suggest(layer, names)));
  }
  if (!network.imported) {
    network.layers.push_back({.type = "scale", .options = {{"by", 1.0}}, .from = {layer}, .origin = label});
    return network;
  }
  OnnxGraph graph = *network.imported;
  for (const OnnxGraph::Node& node : graph.nodes) {
    if ((node.name.empty() ? node.outputs[0] : node.name) == layer) graph.output = {node.outputs[0]};
  }
  network.imported = std::make_shared<OnnxGraph>(std::move(graph));
  return network;
}

base::ImageShape output_shape(const Network& network) { return resolve(network).output.shape(); }

}  // namespace convoy::layers
