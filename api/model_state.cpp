#include "api/model_state.hpp"

#include <fmt/core.h>

#include "api/internals.hpp"
#include "api/translate.hpp"
#include "core/base/error.hpp"
#include "core/data/whitening.hpp"
#include "core/formats/onnx/import.hpp"
#include "core/layers/tensor_info.hpp"

namespace convoy {

Sequential::State::State(const ModelOptions& options)
    : experiment(experiment_of(options)),
      communicator(Internals::communicator_of(options.ranks)),
      log(log_of(options)) {}

void Sequential::State::build(base::ImageShape input, const std::string& call) {
  if (network) {
    if (network->input == input) return;
    throw base::InputError(fmt::format("{}: the samples are {}, but the model was built for {}", call,
                                       layers::TensorInfo{input}.text(), layers::TensorInfo{network->input}.text()));
  }
  base::require(!experiment.model.layers.empty() || !experiment.model.onnx.empty(),
                call + ": the model has no layers; call add first");
  check_normalize(experiment.data.normalize, input);
  layers::Network made = formats::open_network(experiment.model, input, 0, experiment.seed, log);
  host_weights = layers::initial_weights(made, experiment.seed);
  network = std::move(made);
}

const layers::Network& Sequential::State::built(const std::string& call) const {
  if (network) return *network;
  throw base::InputError(call +
                         ": the model does not know its input's shape yet; call build({channels, height, width})");
}

void Sequential::State::require_idle(const std::string& call) const {
  if (fitting) throw base::InputError(call + ": a callback of fit cannot call it; wait until fit returns");
}

std::shared_ptr<const data::Dataset> Sequential::State::open(const Samples& samples, Use use, const std::string& call) {
  require_idle(call);
  if (use == Use::training && !compiled)
    throw base::InputError(call + ": the model has no optimizer; call compile first");
  std::shared_ptr<const data::Dataset> dataset =
      Internals::open(samples, use != Use::predicting ? &experiment.loss : nullptr, call,
                      use != Use::predicting || communicator->size() > 1);
  const data::DatasetInfo& info = dataset->info();
  if (info.samples == 0) throw base::InputError(call + ": it needs at least one sample");
  build(info.shape, call);
  if (use != Use::training) return dataset;
  layers::check_trainable(*network);
  if (!has_seen_training_data) whiten_for(*dataset);
  return dataset;
}

void Sequential::State::whiten_for(const data::Dataset& train) {
  base::NamedTensors weights = current_weights();
  if (data::fit_whitening(*network, train, experiment.data.normalize, weights)) replace_weights(std::move(weights));
  has_seen_training_data = true;
}

parallel::Trainer& Sequential::State::start_trainer() {
  if (!trainer) {
    trainer = std::make_unique<parallel::Trainer>(experiment, *network, host_weights, communicator, log);
    host_weights.clear();
  }
  return *trainer;
}

void Sequential::State::retire_trainer() {
  if (trainer) host_weights = trainer->weights();
  trainer.reset();
  has_gradients = false;
}

base::NamedTensors Sequential::State::current_weights() const { return trainer ? trainer->weights() : host_weights; }

void Sequential::State::replace_weights(base::NamedTensors weights) {
  if (trainer) {
    trainer->set_weights(weights);
  } else {
    host_weights = std::move(weights);
  }
}

formats::ModelFile Sequential::State::as_file(const std::string& call) const {
  return {.layers = built(call).layers,
          .input = network->input,
          .loss = experiment.loss.type,
          .class_names = class_names,
          .normalize = experiment.data.normalize,
          .resize = experiment.data.resize,
          .tensors = current_weights(),
          .background = experiment.data.background,
          .ignore_index = experiment.loss.ignore_index,
          .huber_delta = experiment.loss.delta,
          .imported = network->imported};
}

Weights weights_of(base::NamedTensors tensors) {
  Weights weights;
  for (auto& [name, tensor] : tensors) weights.emplace(name, Tensor(tensor.shape, std::move(tensor.values)));
  return weights;
}

}  // namespace convoy
