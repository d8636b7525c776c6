#include "core/formats/pretrained.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/formats/checkpoint_names.hpp"
#include "core/layers/weights.hpp"

namespace convoy::formats {
namespace {

using layers::Model;

// The last layer's weight and bias, if that layer gives the model's outputs.
std::vector<size_t> head_parameters(const Model& model) {
  const std::vector<ir::Parameter>& parameters = model.parameters;
  if (parameters.empty()) return {};
  const std::string& last = parameters.back().name;
  const std::string weight = last.substr(0, last.rfind('.')) + ".weight";
  std::vector<size_t> head;
  for (size_t index = parameters.size(); index-- > 0 && head.size() < 2;) {
    const ir::Parameter& parameter = parameters[index];
    head.insert(head.begin(), index);
    if (parameter.name != weight) continue;
    const bool gives_outputs = !parameter.shape.empty() && parameter.shape[0] == model.output.stored.count();
    return parameter.role == ir::ParameterRole::weight && gives_outputs ? head : std::vector<size_t>{};
  }
  return {};
}

// The file's number of classes, if its head differs from the model's in that alone.
std::optional<int64_t> other_class_count(const Model& model, const std::vector<size_t>& head,
                                         const base::NamedTensors& weights) {
  std::optional<int64_t> classes;
  for (const size_t index : head) {
    const ir::Parameter& parameter = model.parameters[index];
    const auto found = weights.find(parameter.name);
    if (found == weights.end() || found->second.shape.empty() || found->second.shape == parameter.shape) return {};
    std::vector<int64_t> expected = parameter.shape;
    expected[0] = classes.value_or(found->second.shape[0]);
    if (found->second.shape != expected) return {};
    classes = expected[0];
  }
  return classes;
}

base::NamedTensors read_weights(const std::string& path) {
  Safetensors file = read_safetensors(path);
  if (is_checkpoint(file)) return take_with_prefix(file.tensors, checkpoint_weights);
  return std::move(file.tensors);
}

base::NamedTensors load_pretrained(const Model& model, uint64_t seed, const std::string& file, const base::Log& log) {
  base::NamedTensors weights = read_weights(file);
  const auto in_file = [&](const std::string& name) { return weights.contains(name); };
  if (!std::ranges::all_of(model.parameter_names, in_file)) {
    base::NamedTensors renamed = with_torchvision_names(weights);
    if (renamed.contains(model.parameters.back().name)) weights = std::move(renamed);
  }
  const std::vector<size_t> head = head_parameters(model);
  const std::optional<int64_t> classes = other_class_count(model, head, weights);
  if (classes) {
    for (const size_t index : head) weights[model.parameters[index].name] = draw_parameter(model, index, seed);
  }
  check_weights(model, weights, file);
  if (classes) {
    const ir::Parameter& weight = model.parameters[head[0]];
    log.notice(
        fmt::format("{} has {} classes and the model has {}, so the head ({}) is reset; all other weights are loaded",
                    file, *classes, weight.shape[0], weight.name.substr(0, weight.name.rfind('.'))));
  }
  return weights;
}

}  // namespace

base::NamedTensors initial_weights(const layers::Network& network, uint64_t seed, const std::string& weights_file,
                                   const base::Log& log) {
  if (weights_file.empty()) return layers::initial_weights(network, seed);
  return load_pretrained(layers::resolve(network), seed, weights_file, log);
}

}  // namespace convoy::formats
