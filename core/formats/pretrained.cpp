#include "core/formats/pretrained.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/text.hpp"
#include "core/formats/checkpoint_names.hpp"
#include "core/formats/json.hpp"
#include "core/layers/weights.hpp"

namespace convoy::formats {
namespace {

using layers::Model;

std::string layer_name_of(const std::string& tensor) { return tensor.substr(0, tensor.rfind('.')); }

base::NamedTensors read_weights(const std::string& path) {
  Safetensors file = read_safetensors(path);
  if (is_checkpoint(file)) return take_with_prefix(file.tensors, checkpoint_weights);
  return std::move(file.tensors);
}

// A wrapper such as DataParallel or torch.compile puts its own name before every tensor's.
std::string shared_prefix(const base::NamedTensors& weights) {
  if (weights.empty()) return "";
  const std::string& first = weights.begin()->first;
  const std::string prefix = first.substr(0, first.find('.') + 1);
  return weights.rbegin()->first.starts_with(prefix) ? prefix : "";
}

// Of the ways to read the file's names, the one under which the model knows the most.
base::NamedTensors under_the_models_names(const Model& model, base::NamedTensors weights) {
  base::NamedTensors best;
  ptrdiff_t most_known = -1;
  const auto consider = [&](base::NamedTensors named) {
    const auto known =
        std::ranges::count_if(model.parameter_names, [&](const auto& name) { return named.contains(name); });
    if (known > most_known) best = std::move(named);
    most_known = std::max(most_known, known);
    return known == std::ssize(weights);
  };
  while (!consider(weights) && !consider(with_torchvision_names(weights))) {
    const std::string prefix = shared_prefix(weights);
    if (prefix.empty()) break;
    weights = take_with_prefix(weights, prefix);
  }
  return best;
}

// The last layer's weight and bias, if that layer gives the model's outputs.
std::vector<size_t> head_parameters(const Model& model) {
  const std::vector<ir::Parameter>& parameters = model.parameters;
  if (parameters.empty()) return {};
  const std::string weight = layer_name_of(parameters.back().name) + ".weight";
  std::vector<size_t> head;
  for (size_t index = parameters.size(); index-- > 0 && head.size() < 2;) {
    const ir::Parameter& parameter = parameters[index];
    head.insert(head.begin(), index);
    if (parameter.name != weight) continue;
    const bool gives_outputs = !parameter.shape.empty() && parameter.shape[0] == model.output.shape().channels;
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

// Fits a file's tensors to a model where people expect that. Each step returns a notice if it changed anything.
class Fitter {
 public:
  Fitter(const Model& model, uint64_t seed, base::NamedTensors& weights)
      : model_(model), seed_(seed), weights_(weights) {}

  std::string reset_other_head() const {
    const std::vector<size_t> head = head_parameters(model_);
    const std::optional<int64_t> classes = other_class_count(model_, head, weights_);
    if (!classes) return "";
    for (const size_t index : head) draw(index);
    const ir::Parameter& weight = model_.parameters[head[0]];
    return fmt::format("has {} classes and the model has {}, so the head ({}) is reset; all other weights are loaded",
                       *classes, weight.shape[0], layer_name_of(weight.name));
  }

  // A backbone's file lacks the last layer, and perhaps the layers on features before it, but no part of a layer.
  std::string add_missing_head() const {
    const std::vector<ir::Parameter>& parameters = model_.parameters;
    size_t first = parameters.size();
    while (first > 0 && !weights_.contains(parameters[first - 1].name)) --first;
    if (first == 0 || first == parameters.size()) return "";
    const std::vector<size_t> head = head_parameters(model_);
    std::vector<std::string> missing;
    for (size_t index = first; index < parameters.size(); ++index) {
      const std::string layer = layer_name_of(parameters[index].name);
      if (layer == layer_name_of(parameters[first - 1].name)) return "";
      if (std::ranges::count(head, index) == 0 && !gives_features(layer)) return "";
      if (missing.empty() || missing.back() != layer) missing.push_back(layer);
    }
    for (size_t index = first; index < parameters.size(); ++index) draw(index);
    return fmt::format("has no head ({}), so that starts from random weights; all other weights are loaded",
                       base::join(missing, ", "));
  }

  // The sum of a filter's three channels does to a gray image what the filter does to that image in RGB.
  std::string sum_colour_filters() const {
    std::vector<std::string> summed;
    for (const ir::Parameter& parameter : model_.parameters) {
      const auto found = weights_.find(parameter.name);
      const std::vector<int64_t>& shape = parameter.shape;
      if (found == weights_.end() || model_.input.stored.channels != 1 || shape.size() != 4 || shape[1] != 1) continue;
      if (found->second.shape != std::vector<int64_t>{shape[0], 3, shape[2], shape[3]}) continue;
      const int64_t taps = shape[2] * shape[3];
      base::HostTensor gray{shape, std::vector<float>(parameter.count())};
      for (int64_t i = 0; i < 3 * parameter.count(); ++i)
        gray.values[i / (3 * taps) * taps + i % taps] += found->second.values[i];
      found->second = std::move(gray);
      summed.push_back(layer_name_of(parameter.name));
    }
    if (summed.empty()) return "";
    return fmt::format("is for colour images and these are gray, so the filters of {} are summed over their channels",
                       base::join(summed, ", "));
  }

  // An imported model brings tensors of its own, which the file need not override.
  void keep_imported_tensors() const {
    for (size_t index = 0; index < model_.parameters.size(); ++index) {
      if (model_.initializers[index].given && !weights_.contains(model_.parameters[index].name)) draw(index);
    }
  }

 private:
  void draw(size_t index) const { weights_[model_.parameters[index].name] = draw_parameter(model_, index, seed_); }

  bool gives_features(const std::string& layer) const {
    const auto row = std::ranges::find(model_.rows, layer, &layers::LayerSummary::name);
    return row != model_.rows.end() && row->output.size() == 1;
  }

  const Model& model_;
  uint64_t seed_;
  base::NamedTensors& weights_;
};

}  // namespace

base::NamedTensors initial_weights(const layers::Network& network, uint64_t seed, const std::string& weights_file,
                                   const base::Log& log) {
  if (weights_file.empty()) return layers::initial_weights(network, seed);
  const Model model = layers::resolve(network);
  base::NamedTensors weights = under_the_models_names(model, read_weights(weights_file));
  const Fitter fitter(model, seed, weights);
  fitter.keep_imported_tensors();
  const std::string notices[] = {fitter.sum_colour_filters(), fitter.reset_other_head(), fitter.add_missing_head()};
  check_weights(model, weights, weights_file);
  for (const std::string& notice : notices) {
    if (!notice.empty()) log.notice(weights_file + " " + notice);
  }
  return weights;
}

std::optional<std::array<float, 2>> recorded_pixel_range(const std::string& weights_file) {
  try {
    return Json::parse(read_safetensors(weights_file).metadata["pixel_range"]).get<std::array<float, 2>>();
  } catch (const Json::exception&) {
    return std::nullopt;
  }
}

}  // namespace convoy::formats
