// Sequential's calls that take samples.

#include "api/model_state.hpp"
#include "api/translate.hpp"
#include "core/base/error.hpp"
#include "core/base/random.hpp"
#include "core/data/targets.hpp"
#include "core/layers/summary.hpp"

namespace convoy {
namespace {

Evaluation evaluation_of(const parallel::Evaluation& result) {
  return {result.samples,           result.loss,    result.accuracy, result.mean_iou, result.mean_average_precision,
          result.balanced_accuracy, result.macro_f1};
}

// Passes reports on to the callbacks, and marks the model as fitting while it lives.
class FitObserver : public parallel::Observer {
 public:
  FitObserver(const FitOptions& options, bool& fitting, std::atomic<bool>& stop_requested)
      : options_(options), fitting_(fitting), stop_requested_(stop_requested) {
    fitting_ = true;
  }
  FitObserver(const FitObserver&) = delete;
  ~FitObserver() override { fitting_ = false; }

  void on_step(const parallel::StepReport& report) override {
    if (!options_.on_step) return;
    options_.on_step(
        {report.step, report.epoch, report.loss, report.learning_rate, report.gradient_norms, report.activation_norms});
  }
  void on_epoch(const parallel::EpochReport& report) override {
    history.push_back({report.epoch, report.train_loss, report.images_per_second});
    if (report.validation) history.back().validation = evaluation_of(*report.validation);
    if (options_.on_epoch) options_.on_epoch(history.back());
  }
  bool wants_stop() override { return stop_requested_; }

  std::vector<EpochReport> history;

 private:
  const FitOptions& options_;
  bool& fitting_;
  std::atomic<bool>& stop_requested_;
};

}  // namespace

std::vector<EpochReport> Sequential::State::fit(const Samples& samples, const FitOptions& options) {
  require_idle("fit");
  stop_requested = false;
  config::Experiment run = with_fit_options(experiment, options);
  const data::Splits splits{
      open(samples, Use::training, "fit"),
      options.validation ? open(options.validation, Use::evaluating, "fit: validation") : nullptr};
  data::warn_of_unmoved_targets(splits.train->info(), run, log);
  // Each call counts its epochs from 1, so with one seed all would have the same order, augmentation and dropout.
  if (fits_begun > 0) run.seed = base::extend_key(run.seed, fits_begun);
  start_trainer().configure(run);
  ++fits_begun;
  has_gradients = false;
  FitObserver observer(options, fitting, stop_requested);
  trainer->fit(splits, observer, {});
  return observer.history;
}

Evaluation Sequential::State::evaluate(const Samples& samples) {
  const auto dataset = open(samples, Use::evaluating, "evaluate");
  return evaluation_of(start_trainer().evaluate(dataset));
}

std::vector<EpochReport> Sequential::fit(const Tensor& images, const Tensor& labels, const FitOptions& options) {
  return state().fit({images, labels}, options);
}

std::vector<EpochReport> Sequential::fit(const Dataset& dataset, const FitOptions& options) {
  return state().fit(dataset, options);
}

void Sequential::stop_training() { state().stop_requested = true; }

Evaluation Sequential::evaluate(const Tensor& images, const Tensor& labels) {
  return state().evaluate({images, labels});
}

Evaluation Sequential::evaluate(const Dataset& dataset) { return state().evaluate(dataset); }

Tensor Sequential::State::as_outputs(int64_t samples, std::vector<float> values) {
  if (!output_sizes) output_sizes = layers::output_sizes(*network);
  Shape shape(samples);
  shape.insert(shape.end(), output_sizes->begin(), output_sizes->end());
  return {shape, std::move(values)};
}

Tensor Sequential::predict(const Samples& samples) {
  State& model = state();
  const auto dataset = model.open(samples, State::Use::predicting, "predict");
  return model.as_outputs(dataset->info().samples, model.start_trainer().predict(dataset));
}

double Sequential::train_on_batch(const Tensor& images, const Tensor& labels) {
  const double loss = compute_gradients(images, labels).loss;
  apply_gradients();
  return loss;
}

BatchResult Sequential::compute_gradients(const Tensor& images, const Tensor& labels) {
  State& model = state();
  const auto batch = model.open({images, labels}, State::Use::training, "compute_gradients");
  model.has_gradients = false;
  parallel::Trainer::BatchResult result = model.start_trainer().compute_gradients(batch);
  model.has_gradients = true;
  return {result.loss, model.as_outputs(batch->info().samples, std::move(result.outputs))};
}

Weights Sequential::gradients() const {
  if (!state().has_gradients) throw base::InputError("gradients: there are none; call compute_gradients first");
  return weights_of(state().trainer->gradients());
}

void Sequential::apply_gradients(std::optional<double> lr) {
  State& model = state();
  if (!model.has_gradients) throw base::InputError("apply_gradients: there are none; call compute_gradients first");
  const double rate = lr.value_or(model.experiment.optimizer.lr);
  require_at_least("apply_gradients: lr", rate, 0);
  model.has_gradients = false;
  model.trainer->apply_gradients(rate);
}

}  // namespace convoy
