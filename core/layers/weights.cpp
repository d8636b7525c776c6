// A network's first weights: drawn from the seed, or taken from a file and checked.

#include <fmt/core.h>

#include <algorithm>

#include "core/base/error.hpp"
#include "core/base/random.hpp"
#include "core/base/text.hpp"
#include "core/formats/checkpoint_names.hpp"
#include "core/layers/network.hpp"
#include "core/layers/presets.hpp"
#include "core/layers/sequence.hpp"

namespace convoy::layers {
namespace {

base::HostTensor draw_parameter(const Inventory& inventory, size_t index, uint64_t seed) {
  const ir::Parameter& parameter = inventory.parameters[index];
  const Start& start = inventory.starts[index];
  base::HostTensor tensor{parameter.shape, std::vector<float>(parameter.count(), static_cast<float>(start.centre))};
  if (start.noise == Start::Noise::none) return tensor;
  base::Random random(seed, base::RandomUse::weights, {index});
  for (float& value : tensor.values) {
    const double noise =
        start.noise == Start::Noise::normal ? random.normal() : std::numbers::sqrt3 * random.uniform(-1, 1);
    value = static_cast<float>(start.centre + start.deviation * noise);
  }
  return tensor;
}

void check_tensors(const Inventory& inventory, const base::NamedTensors& weights, const std::string& label) {
  const auto fail = [&](const std::string& problem) {
    throw base::InputError(fmt::format("{}: {}; use weights that were made for these layers", label, problem));
  };
  // Shapes first, since a wrong one says the most about what the weights were made for.
  for (const ir::Parameter& parameter : inventory.parameters) {
    const auto found = weights.find(parameter.name);
    if (found != weights.end() && found->second.shape != parameter.shape) {
      fail(fmt::format("tensor '{}' is {} there, but {} in the model", parameter.name,
                       base::format_shape(found->second.shape), base::format_shape(parameter.shape)));
    }
  }
  for (const ir::Parameter& parameter : inventory.parameters) {
    if (weights.contains(parameter.name)) continue;
    fail(fmt::format("the model's tensor '{}' {} is missing", parameter.name, base::format_shape(parameter.shape)));
  }
  for (const auto& [name, tensor] : weights) {
    if (inventory.parameter_names.contains(name)) continue;
    fail(fmt::format("the model has no place for tensor '{}' {}", name, base::format_shape(tensor.shape)));
  }
}

// The last layer's weight and bias, if that layer gives the model's outputs.
std::vector<size_t> head_parameters(const Resolved& resolved) {
  const std::vector<ir::Parameter>& parameters = resolved.inventory.parameters;
  if (parameters.empty()) return {};
  const std::string& last = parameters.back().name;
  const std::string weight = last.substr(0, last.rfind('.')) + ".weight";
  std::vector<size_t> head;
  for (size_t index = parameters.size(); index-- > 0 && head.size() < 2;) {
    const ir::Parameter& parameter = parameters[index];
    head.insert(head.begin(), index);
    if (parameter.name != weight) continue;
    const bool gives_outputs = !parameter.shape.empty() && parameter.shape[0] == resolved.layers.output.stored.count();
    return parameter.role == ir::ParameterRole::weight && gives_outputs ? head : std::vector<size_t>{};
  }
  return {};
}

// The file's number of classes, if its head differs from the model's in that alone.
std::optional<int64_t> other_class_count(const Inventory& inventory, const std::vector<size_t>& head,
                                         const base::NamedTensors& weights) {
  std::optional<int64_t> classes;
  for (const size_t index : head) {
    const ir::Parameter& parameter = inventory.parameters[index];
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
  formats::Safetensors file = formats::read_safetensors(path);
  if (formats::is_checkpoint(file)) return formats::take_with_prefix(file.tensors, formats::checkpoint_weights);
  return std::move(file.tensors);
}

base::NamedTensors load_pretrained(const Resolved& resolved, uint64_t seed, const std::string& file,
                                   const base::Log& log) {
  const Inventory& inventory = resolved.inventory;
  base::NamedTensors weights = read_weights(file);
  const auto in_file = [&](const std::string& name) { return weights.contains(name); };
  if (!std::ranges::all_of(inventory.parameter_names, in_file)) {
    base::NamedTensors renamed = with_torchvision_names(weights);
    if (renamed.contains(inventory.parameters.back().name)) weights = std::move(renamed);
  }
  const std::vector<size_t> head = head_parameters(resolved);
  const std::optional<int64_t> classes = other_class_count(inventory, head, weights);
  if (classes) {
    for (const size_t index : head) weights[inventory.parameters[index].name] = draw_parameter(inventory, index, seed);
  }
  check_tensors(inventory, weights, file);
  if (classes) {
    const ir::Parameter& weight = inventory.parameters[head[0]];
    log.notice(
        fmt::format("{} has {} classes and the model has {}, so the head ({}) is reset; all other weights are loaded",
                    file, *classes, weight.shape[0], weight.name.substr(0, weight.name.rfind('.'))));
  }
  return weights;
}

}  // namespace

base::NamedTensors initial_weights(const Network& network, uint64_t seed, const std::string& weights_file,
                                   const base::Log& log) {
  const Resolved resolved = resolve(network);
  if (!weights_file.empty()) return load_pretrained(resolved, seed, weights_file, log);
  base::NamedTensors weights;
  for (size_t index = 0; index < resolved.inventory.parameters.size(); ++index) {
    weights[resolved.inventory.parameters[index].name] = draw_parameter(resolved.inventory, index, seed);
  }
  return weights;
}

void check_weights(const Network& network, const base::NamedTensors& weights, const std::string& label) {
  check_tensors(resolve(network).inventory, weights, label);
}

}  // namespace convoy::layers
