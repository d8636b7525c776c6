#include "core/layers/summary.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/text.hpp"
#include "core/layers/model.hpp"

namespace convoy::layers {
namespace {

std::string with_prefix(double number) {
  constexpr const char* prefixes[] = {"k", "M", "G", "T"};
  if (number < 1000) return fmt::format("{:.0f}", number);
  size_t prefix = 0;
  for (number /= 1000; number >= 1000 && prefix + 1 < std::size(prefixes); ++prefix) number /= 1000;
  return fmt::format("{:.1f} {}", number, prefixes[prefix]);
}

std::vector<TensorSummary> summarize_tensors(const OnnxGraph& graph, const Model& model) {
  std::map<std::string, std::string> states;
  for (const ir::Parameter& parameter : model.parameters) {
    if (parameter.frozen) continue;
    states[parameter.name] = parameter.role == ir::ParameterRole::running_statistic ? "running" : "trained";
  }
  std::vector<TensorSummary> tensors;
  for (const auto& [name, tensor] : graph.initializers) {
    if (tensor->is_real()) tensors.push_back({name, tensor->shape, states.contains(name) ? states[name] : "fixed"});
  }
  return tensors;
}

}  // namespace

Summary summarize(const Network& network) {
  const Model model = resolve(network);
  Summary summary{.layers = model.rows};
  if (network.imported) summary.tensors = summarize_tensors(*network.imported, model);
  for (const LayerSummary& layer : summary.layers) {
    summary.parameters += layer.parameters;
    summary.trainable += layer.trainable;
    summary.flops += layer.flops;
  }
  return summary;
}

std::vector<int64_t> output_sizes(const Network& network) { return resolve(network).output.sizes(); }

std::string describe(const Summary& summary) {
  size_t name_width = 5, type_width = 4;
  for (const LayerSummary& layer : summary.layers) {
    name_width = std::max(name_width, layer.name.size() + 2 * layer.depth);
    type_width = std::max(type_width, layer.type.size());
  }
  std::string text;
  const auto add_row = [&](const std::string& name, const std::string& type, const std::string& output,
                           const std::string& parameters, const std::string& flops) {
    text += fmt::format("{:<{}}  {:<{}}  {:>12}  {:>12}  {:>8}", name, name_width, type, type_width, output, parameters,
                        flops);
    text.erase(text.find_last_not_of(' ') + 1).push_back('\n');
  };
  add_row("layer", "type", "output", "parameters", "FLOPs");
  for (const LayerSummary& layer : summary.layers) {
    add_row(std::string(2 * layer.depth, ' ') + layer.name, layer.type, format_sizes(layer.output),
            layer.parameters > 0 ? base::format_count(layer.parameters) : "",
            layer.flops > 0 ? with_prefix(layer.flops) : "");
  }
  if (!summary.tensors.empty()) text += '\n';
  for (const TensorSummary& tensor : summary.tensors) {
    text += fmt::format("{:<8} {} {}\n", tensor.state, tensor.name, base::format_shape(tensor.shape));
  }
  return text + fmt::format("{} parameters ({} trainable), {} FLOPs for one sample's forward pass\n",
                            base::format_count(summary.parameters), base::format_count(summary.trainable),
                            with_prefix(summary.flops));
}

}  // namespace convoy::layers
