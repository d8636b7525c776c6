#pragma once

#include <filesystem>
#include <functional>
#include <memory>

#include "core/data/dataset.hpp"
#include "core/layers/network.hpp"
#include "parallel/comm/communicator.hpp"
#include "parallel/train/reports.hpp"

namespace convoy::plan {
struct Profile;
}

namespace convoy::parallel {

struct Checkpoint;

struct FitOptions {
  std::filesystem::path checkpoints;  // resumed from and written to; empty for none
  std::filesystem::path trace;        // written under train.trace
  config::Settings settings;          // stored in checkpoints
  // Called on rank 0 before a checkpoint is resumed. It throws base::InputError if that is of another run.
  std::function<void(const Checkpoint&)> check_resume;
  std::map<std::string, std::string> model;  // for Checkpoint::model
};

enum class FitResult { finished, stopped_by_patience, interrupted };

// A model on this rank's devices. Every call but job() and weights() is collective: all ranks make it, in one order,
// with the same arguments. Plans are made when first needed.
class Trainer {
 public:
  // Of `experiment.data` it reads only how samples are fed, not where they are; `experiment.model` is not read.
  Trainer(const config::Experiment& experiment, layers::Network network, const base::NamedTensors& weights,
          std::shared_ptr<Communicator> communicator, base::Log log);
  ~Trainer();

  const JobReport& job() const;

  // Takes the seed, train, schedule, shuffle, sampling and augment for later calls. Weights and optimizer state stay.
  void configure(const config::Experiment& run);

  FitResult fit(const data::Splits& data, Observer& observer, const FitOptions& options);
  // `profile` gets the launches on this rank's first device, from a few more steps. It needs train.trace.
  BenchReport bench(const std::shared_ptr<const data::Dataset>& data, std::optional<int> steps,
                    plan::Profile* profile = nullptr);
  // The same for predict(), on one batch of floats in host memory.
  BenchReport bench_inference(const std::shared_ptr<const data::Dataset>& data, std::optional<int> steps,
                              plan::Profile* profile = nullptr);
  Evaluation evaluate(const std::shared_ptr<const data::Dataset>& data);
  // [samples][outputs], in order. The plan is sized to the samples, or to `planned_samples` if that is more.
  std::vector<float> predict(const std::shared_ptr<const data::Dataset>& data, int64_t planned_samples = 0);

  // A loop written by hand: the whole of `batch` is one global batch.
  struct BatchResult {
    double loss = 0;
    std::vector<float> outputs;
  };
  BatchResult compute_gradients(const std::shared_ptr<const data::Dataset>& batch);
  base::NamedTensors gradients() const;
  void apply_gradients(double learning_rate);

  base::NamedTensors weights() const;  // also from Observer::on_epoch
  void set_weights(const base::NamedTensors& weights);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace convoy::parallel
