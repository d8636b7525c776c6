#include "core/formats/onnx/import.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/error.hpp"
#include "core/formats/onnx/file.hpp"
#include "core/formats/onnx/random_masks.hpp"

namespace convoy::formats {
namespace {

using layers::OnnxGraph;

// The older exporter stores equal tensors once, and gives the others their names with Identity nodes. One that is
// its tensor's only reader is just a copy.
void separate_identities(OnnxGraph& graph) {
  std::map<std::string, int> readers;
  for (const OnnxGraph::Node& node : graph.nodes) {
    for (const std::string& input : layers::value_inputs(node)) ++readers[input];
  }
  std::vector<OnnxGraph::Node> kept;
  for (OnnxGraph::Node& node : graph.nodes) {
    const bool renames = node.type == "Identity" && node.inputs.size() == 1 && node.outputs.size() == 1 &&
                         graph.initializers.contains(node.inputs[0]) && readers[node.inputs[0]] > 1;
    if (renames && graph.initializers.emplace(node.outputs[0], graph.initializers.at(node.inputs[0])).second) continue;
    kept.push_back(std::move(node));
  }
  graph.nodes = std::move(kept);
}

// The newer one merges them outright. Those of one value throughout are a fresh model's norms and biases, not tied
// weights, and two batch norms of one input have equal statistics.
void separate_merged_tensors(OnnxGraph& graph) {
  std::map<std::string, int> uses;
  for (OnnxGraph::Node& node : graph.nodes) {
    for (size_t place = 0; place < layers::value_inputs(node).size(); ++place) {
      std::string& input = node.inputs[place];
      const auto found = graph.initializers.find(input);
      if (found == graph.initializers.end()) continue;
      const std::vector<float>& values = found->second->floats;
      const bool is_uniform =
          values.size() > 1 && std::ranges::adjacent_find(values, std::not_equal_to<>()) == values.end();
      const bool is_statistic = node.type == "BatchNormalization" && place >= 3;
      if (!is_uniform && !is_statistic) continue;
      if (const int use = ++uses[input]; use > 1) {
        input = fmt::format("{}#{}", input, use);
        graph.initializers.emplace(input, found->second);
      }
    }
  }
}

// Each exporter names what it folded in its own way.
bool has_folded_batch_norm(const OnnxGraph& graph) {
  return std::ranges::any_of(graph.nodes, [](const OnnxGraph::Node& node) {
    return node.type == "Conv" && node.inputs.size() == 3 &&
           (node.inputs[1].starts_with("onnx::Conv") || node.inputs[2].ends_with("_bias"));
  });
}

base::ImageShape input_of(const OnnxGraph& graph, const std::optional<base::ImageShape>& free_size) {
  std::vector<int64_t> sizes = graph.input.sizes;
  sizes.resize(3, 1);
  if (layers::checked_count(sizes) > 0) {
    return {static_cast<int>(sizes[0]), static_cast<int>(sizes[1]), static_cast<int>(sizes[2])};
  }
  if (free_size) return *free_size;
  throw base::InputError(graph.origin + ": it leaves the size of its input free; export it with a fixed image size");
}

}  // namespace

std::shared_ptr<const OnnxGraph> import_onnx(const std::filesystem::path& path, const base::Log& log) {
  OnnxGraph graph = read_onnx(path);
  respell_random_masks(graph);
  separate_identities(graph);
  separate_merged_tensors(graph);
  if (has_folded_batch_norm(graph)) {
    log.notice(path.string() +
               ": its batch norms were folded into the convolutions, and it trains as it is; to keep them, export with "
               "optimize=False, or with dynamo=False and do_constant_folding=False");
  }
  return std::make_shared<const OnnxGraph>(std::move(graph));
}

layers::Network open_network(const config::ModelSpec& spec, base::ImageShape input, int data_classes, uint64_t seed,
                             const base::Log& log) {
  if (spec.onnx.empty()) return layers::make_network(spec, input, data_classes);
  return with_classes({.input = input, .freeze = spec.freeze, .imported = import_onnx(spec.onnx, log)},
                      spec.classes.value_or(data_classes), seed, log);
}

ModelFile read_onnx_model(const std::filesystem::path& path, std::optional<base::ImageShape> free_size) {
  ModelFile model{.imported = import_onnx(path)};
  model.input = input_of(*model.imported, free_size);
  model.tensors = layers::initial_weights({.input = model.input, .imported = model.imported}, 0);
  read_exported_metadata(model);
  return model;
}

}  // namespace convoy::formats
