#include "parallel/train/trainer.hpp"

#include <fmt/core.h>

#include <bit>
#include <tuple>

#include "core/base/text.hpp"
#include "core/data/targets.hpp"
#include "core/layers/targets.hpp"
#include "parallel/setup/agreement.hpp"
#include "parallel/train/bench.hpp"
#include "parallel/train/fit.hpp"
#include "parallel/train/manual_step.hpp"

namespace convoy::parallel {
namespace {

using DatasetPointer = std::shared_ptr<const data::Dataset>;

void require_same_weights(Communicator& communicator, const base::NamedTensors& weights) {
  if (communicator.size() == 1) return;
  require_agreement(communicator,
                    {{"the contents of model.weights", fmt::format("checksum {:016x}", checksum(weights))}});
}

void require_input_shape(const JobContext& job, const data::Dataset& dataset) {
  const base::ImageShape given = dataset.info().shape, wanted = job.network.input;
  if (given == wanted) return;
  throw base::InputError(fmt::format("the model takes images of {}, but the data's are {}", base::format_shape(wanted),
                                     base::format_shape(given)));
}

void require_labelled(const JobContext& job, const DatasetPointer& dataset) {
  if (!dataset || dataset->info().samples == 0) throw base::InputError("the data has no samples");
  require_input_shape(job, *dataset);
  data::require_labels_suit(*dataset, job.network, job.experiment.loss);
}

// A caller's data need not outlive the call that it was given to.
class DataGuard {
 public:
  explicit DataGuard(PlanCache& plans) : plans_(plans) {}
  ~DataGuard() { plans_.detach_data(); }

 private:
  PlanCache& plans_;
};

}  // namespace

struct Trainer::State {
  State(const config::Experiment& experiment, layers::Network network, std::shared_ptr<Communicator> communicator,
        base::Log log)
      : job(experiment, std::move(network), std::move(communicator), std::move(log)) {}

  // Callbacks may look at the model, but the plans and feeds are fit()'s until it returns.
  DataGuard begin_call(bool may_change_weights = true) {
    if (is_fitting) throw base::InputError("a callback may read the weights, but cannot run or change the model");
    if (may_change_weights) plans->note_new_weights();
    return DataGuard(*plans);
  }

  Evaluator& evaluator_for(const DatasetPointer& data, int64_t most_capacity = INT32_MAX) {
    if (job.communicator->size() > 1) require_agreement(*job.communicator, data_settings({.val = data}));
    // A batch size far above a fit's samples was never planned for, and may not fit.
    int64_t capacity = std::min<int64_t>(plans->report().micro_batch, most_capacity);
    if (const TrainStep* train_step = plans->current_train_step()) {
      capacity = std::min(capacity, std::max<int64_t>(train_step->shape().micro_batch, data->info().samples));
    }
    Evaluator& evaluator = plans->evaluator(static_cast<int>(capacity));
    job.in_step_with_others([&] { evaluator.attach(data, DatasetLifetime::call); });
    return evaluator;
  }

  // Sizes go by powers of two, so that calls of any sizes need few plans. Kernels, and with them the order of sums,
  // follow the size, so a deterministic job keeps to one.
  std::vector<float> predict(const DatasetPointer& data, int64_t planned_samples) {
    const auto share = static_cast<uint64_t>(base::ceil_div(planned_samples, job.topology.replicas()));
    const auto fitted = static_cast<int64_t>(std::bit_ceil(share));
    return evaluator_for(data, job.experiment.train.deterministic ? INT32_MAX : fitted).predict();
  }

  // The weights are part of the plans.
  void balance_classes(const data::Dataset& train) {
    config::LossSpec& loss = job.experiment.loss;
    if (!loss.balanced) return;
    std::vector<double> weights = data::balanced_class_weights(train, layers::output_shape(job.network).channels);
    if (weights == loss.class_weights) return;
    loss.class_weights = std::move(weights);
    layers::check_loss(job.network, loss);
    plans->reconfigure();
  }

  JobContext job;
  std::optional<PlanCache> plans;
  std::optional<ManualStep> manual_step;
  bool is_fitting = false;
};

Trainer::Trainer(const config::Experiment& experiment, layers::Network network, const base::NamedTensors& weights,
                 std::shared_ptr<Communicator> communicator, base::Log log)
    : state_(std::make_unique<State>(experiment, std::move(network), std::move(communicator), std::move(log))) {
  JobContext& job = state_->job;
  job.require_consistent(experiment.train);
  require_same_weights(*job.communicator, weights);
  const Watchdog::Watch watching = job.watch_building();
  state_->manual_step.emplace(job, state_->plans.emplace(job, weights));
}

Trainer::~Trainer() = default;

const JobReport& Trainer::job() const { return state_->plans->report(); }

void Trainer::configure(const config::Experiment& run) {
  const DataGuard guard = state_->begin_call();
  JobContext& job = state_->job;
  config::Experiment next = job.experiment;
  next.seed = run.seed;
  next.train = run.train;
  next.schedule = run.schedule;
  next.data.shuffle = run.data.shuffle;
  next.data.sampling = run.data.sampling;
  next.data.augment = run.data.augment;
  require_agreement(*job.communicator, job_settings(next, job.network));
  job.require_consistent(next.train);
  const auto plan_inputs = [](const config::TrainSpec& t) {
    return std::tie(t.batch_size, t.micro_batch, t.precision, t.recompute, t.conv_algorithm, t.kernels, t.deterministic,
                    t.on_non_finite, t.trace, t.debug, t.log_norms);
  };
  const bool plans_serve = plan_inputs(job.experiment.train) == plan_inputs(next.train);
  job.experiment = std::move(next);
  if (plans_serve) return;
  state_->manual_step->forget_gradients();
  state_->plans->reconfigure();
}

FitResult Trainer::fit(const data::Splits& data, Observer& observer, const FitOptions& options) {
  const DataGuard guard = state_->begin_call();
  JobContext& job = state_->job;
  config::Settings shared = data_settings(data);
  shared["whether checkpoints are kept"] = options.checkpoints.empty() ? "no" : "yes";
  require_agreement(*job.communicator, shared);
  require_labelled(job, data.train);
  if (data.val) require_labelled(job, data.val);
  state_->manual_step->forget_gradients();
  state_->balance_classes(*data.train);
  state_->is_fitting = true;
  const std::unique_ptr<bool, void (*)(bool*)> until_return(&state_->is_fitting, [](bool* flag) { *flag = false; });
  return run_fit(job, *state_->plans, data, observer, options);
}

BenchReport Trainer::bench(const DatasetPointer& data, std::optional<int> steps, plan::Profile* profile) {
  const DataGuard guard = state_->begin_call();
  config::Settings shared = data_settings({.train = data});
  shared["the steps to time"] = std::to_string(steps.value_or(0));
  require_agreement(*state_->job.communicator, shared);
  require_labelled(state_->job, data);
  state_->manual_step->forget_gradients();
  state_->balance_classes(*data);
  return run_bench(state_->job, *state_->plans, data, steps, profile);
}

BenchReport Trainer::bench_inference(const DatasetPointer& data, std::optional<int> steps, plan::Profile* profile) {
  const DataGuard guard = state_->begin_call();
  require_agreement(*state_->job.communicator, {{"the steps to time", std::to_string(steps.value_or(0))}});
  require_input_shape(state_->job, *data);
  const auto attach = [&](const DatasetPointer& batch) -> Evaluator& { return state_->evaluator_for(batch); };
  return run_inference_bench(state_->job, *state_->plans, *data, attach, steps, profile);
}

Evaluation Trainer::evaluate(const DatasetPointer& data) {
  const DataGuard guard = state_->begin_call();
  require_labelled(state_->job, data);
  return *state_->evaluator_for(data).evaluate(nullptr);
}

std::vector<float> Trainer::predict(const DatasetPointer& data, int64_t planned_samples) {
  const DataGuard guard = state_->begin_call(/*may_change_weights=*/false);
  if (data->info().samples == 0) return {};
  require_input_shape(state_->job, *data);
  return state_->predict(data, std::max(planned_samples, data->info().samples));
}

Trainer::BatchResult Trainer::compute_gradients(const DatasetPointer& batch) {
  const DataGuard guard = state_->begin_call();
  require_agreement(*state_->job.communicator, data_settings({.train = batch}));
  require_labelled(state_->job, batch);
  const config::LossSpec& loss = state_->job.experiment.loss;
  base::require(!loss.balanced || !loss.class_weights.empty(),
                "balanced class weights are found by fit, from the whole set; for single batches, list the weights");
  return state_->manual_step->compute_gradients(batch);
}

base::NamedTensors Trainer::gradients() const { return state_->manual_step->gradients(); }

void Trainer::apply_gradients(double learning_rate) {
  const DataGuard guard = state_->begin_call();
  state_->manual_step->apply_gradients(learning_rate);
}

base::NamedTensors Trainer::weights() const { return state_->plans->replicas().weights(); }

void Trainer::set_weights(const base::NamedTensors& weights) {
  const DataGuard guard = state_->begin_call();
  require_same_weights(*state_->job.communicator, weights);
  state_->plans->replicas().upload(weights);
}

}  // namespace convoy::parallel
