#include "core/layers/weights.hpp"

#include <fmt/core.h>

#include <numbers>

#include "core/base/error.hpp"
#include "core/base/random.hpp"
#include "core/base/text.hpp"

namespace convoy::layers {

base::HostTensor draw_parameter(const Model& model, size_t index, uint64_t seed) {
  const ir::Parameter& parameter = model.parameters[index];
  const Initializer& start = model.initializers[index];
  if (start.given) return {parameter.shape, start.given->floats};
  base::HostTensor tensor{parameter.shape, std::vector<float>(parameter.count(), static_cast<float>(start.centre))};
  base::Random random(seed, base::RandomUse::weights, {index});
  for (float& value : tensor.values) {
    if (start.noise == Initializer::Noise::none) break;
    const double noise =
        start.noise == Initializer::Noise::normal ? random.normal() : std::numbers::sqrt3 * random.uniform(-1, 1);
    value = static_cast<float>(start.centre + start.deviation * noise);
  }
  if (start.overlay) start.overlay(tensor.values);
  return tensor;
}

void check_weights(const Model& model, const base::NamedTensors& weights, const std::string& label) {
  const auto fail = [&](const std::string& problem) {
    throw base::InputError(fmt::format("{}: {}; use weights that were made for these layers", label, problem));
  };
  // Shapes first, since a wrong one says the most about what the weights were made for.
  for (const ir::Parameter& parameter : model.parameters) {
    const auto found = weights.find(parameter.name);
    if (found != weights.end() && found->second.shape != parameter.shape) {
      fail(fmt::format("tensor '{}' is {} there, but {} in the model", parameter.name,
                       base::format_shape(found->second.shape), base::format_shape(parameter.shape)));
    }
  }
  for (const ir::Parameter& parameter : model.parameters) {
    if (weights.contains(parameter.name)) continue;
    fail(fmt::format("the model's tensor '{}' {} is missing", parameter.name, base::format_shape(parameter.shape)));
  }
  for (const auto& [name, tensor] : weights) {
    if (model.parameter_names.contains(name)) continue;
    fail(fmt::format("the model has no place for tensor '{}' {}", name, base::format_shape(tensor.shape)));
  }
}

base::NamedTensors initial_weights(const Network& network, uint64_t seed) {
  const Model model = resolve(network);
  base::NamedTensors weights;
  for (size_t index = 0; index < model.parameters.size(); ++index) {
    weights[model.parameters[index].name] = draw_parameter(model, index, seed);
  }
  return weights;
}

void check_weights(const Network& network, const base::NamedTensors& weights, const std::string& label) {
  check_weights(resolve(network), weights, label);
}

}  // namespace convoy::layers
