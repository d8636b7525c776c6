#include "core/layers/network.hpp"

#include <fmt/core.h>

#include "core/base/error.hpp"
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
  return preset_layers(spec.preset, classes);
}

std::string loss_problem(const TensorInfo& output, config::LossType loss, int classes, int target_width) {
  const int64_t outputs = output.stored.count();
  if (loss == config::LossType::mse) {
    if (target_width == 0) return "mse needs float targets, but the labels are classes; use cross_entropy";
    if (outputs == target_width) return "";
    return fmt::format("the model gives {} values for a sample, but a target has {}; end it with {} units", outputs,
                       target_width, target_width);
  }
  if (target_width > 0) {
    return "cross_entropy needs whole-number class labels, but these are floats; use mse, or save classes as integers "
           "(one-hot ones as labels.argmax(1))";
  }
  if (output.shape().channels != outputs) {
    return fmt::format(
        "cross_entropy needs a score for each class, but the model gives {} images; end it with global_avg_pool or "
        "flatten, then dense",
        output.text());
  }
  if (outputs >= classes) return "";
  return fmt::format("the model gives {} scores, but the data has {} classes; end it with {} units", outputs, classes,
                     classes);
}

}  // namespace

Network make_network(const config::ModelSpec& spec, base::ImageShape input, int data_classes) {
  Network network{layers_of(spec, data_classes), input, spec.freeze};
  resolve(network);
  return network;
}

base::ImageShape output_shape(const Network& network) { return resolve(network).output.shape(); }

void check_labels(const Network& network, config::LossType loss, int classes, int target_width) {
  const std::string problem = loss_problem(resolve(network).output, loss, classes, target_width);
  if (problem.empty()) return;
  const std::string origin = network.layers.empty() ? "" : network.layers.back().origin;
  throw base::InputError(fmt::format("{}: {}", origin.empty() ? "loss" : origin, problem));
}

}  // namespace convoy::layers
