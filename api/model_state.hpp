#pragma once

#include <atomic>

#include "convoy/sequential.hpp"
#include "core/formats/model_file.hpp"
#include "parallel/train/trainer.hpp"

namespace convoy {

// A model grows in three stages: layers; a network with weights, once the input's shape is known; and a trainer,
// once a call needs a device. `call` is the public function's name, for messages.
struct Sequential::State {
  explicit State(const ModelOptions& options);

  void build(base::ImageShape input, const std::string& call);
  const layers::Network& built(const std::string& call) const;
  void require_idle(const std::string& call) const;

  enum class Use { predicting, evaluating, training };
  // Builds the model if need be, and checks the samples against it.
  std::shared_ptr<const data::Dataset> open(const Samples& samples, Use use, const std::string& call);
  parallel::Trainer& start_trainer();
  // Brings the weights back to the host, so that the next trainer starts from them with new settings.
  void retire_trainer();

  std::vector<EpochReport> fit(const Samples& samples, const FitOptions& options);
  Evaluation evaluate(const Samples& samples);

  Tensor as_outputs(int64_t samples, std::vector<float> values);

  base::NamedTensors current_weights() const;
  void replace_weights(base::NamedTensors weights);
  formats::ModelFile as_file(const std::string& call) const;
  void whiten_for(const data::Dataset& train);

  config::Experiment experiment;
  std::shared_ptr<parallel::Communicator> communicator;
  base::Log log;
  std::vector<std::string> class_names;
  bool compiled = false, fitting = false, has_gradients = false, has_seen_training_data = false;
  uint64_t fits_begun = 0;
  std::atomic<bool> stop_requested = false;

  std::optional<layers::Network> network;
  std::optional<std::vector<int64_t>> output_sizes;  // kept, since finding them takes as long as a small prediction
  base::NamedTensors host_weights;                   // empty while there is a trainer
  std::unique_ptr<parallel::Trainer> trainer;
};

Weights weights_of(base::NamedTensors tensors);

}  // namespace convoy
