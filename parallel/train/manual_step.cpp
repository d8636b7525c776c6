#include "parallel/train/manual_step.hpp"

#include "parallel/comm/bytes.hpp"
#include "parallel/step/step_loop.hpp"

namespace convoy::parallel {
namespace {

// Reads each micro-batch's outputs before the next overwrites them.
class OutputCollector : public StepHooks {
 public:
  OutputCollector(const TrainStep& stepper, const Batch& batch, size_t width)
      : stepper_(stepper), batch_(batch), width_(width), outputs_(batch.samples * width) {}
  ~OutputCollector() override { stepper_.replicas().settle(); }

  void after_backward(int replica, int turn, int stage) override {
    const Replica& stages = stepper_.replicas().all[replica];
    if (stage + 1 < std::ssize(stages) || turn >= stepper_.run_of(replica).size()) return;
    const Batch part = micro_batch(stepper_.run_of(replica).first + turn);
    const plan::Executable& plan = stepper_.plan(replica).last_stage();
    stages.back().queue.read(
        plan.buffer(plan.graph().outputs), 0,
        std::as_writable_bytes(std::span(outputs_).subspan(part.first * width_, part.samples * width_)));
  }

  std::vector<float> own_outputs() const {
    stepper_.replicas().settle();
    const int last = static_cast<int>(stepper_.replicas().all.size()) - 1;
    const float* all = outputs_.data();
    return {all + micro_batch(stepper_.run_of(0).first).first * width_,
            all + micro_batch(stepper_.run_of(last).end).first * width_};
  }

 private:
  Batch micro_batch(int index) const { return batch_.micro_batch(index, stepper_.shape().micro_batch); }

  const TrainStep& stepper_;
  const Batch batch_;
  const size_t width_;
  std::vector<float> outputs_;
};

template <typename T>
T read_one(const Stage& stage, const runtime::Buffer& buffer, size_t index) {
  T value{};
  stage.queue.read_and_wait(buffer, index * sizeof value, std::as_writable_bytes(std::span(&value, 1)));
  return value;
}

}  // namespace

Trainer::BatchResult ManualStep::compute_gradients(const std::shared_ptr<const data::Dataset>& data) {
  state_.reset();
  const int64_t samples = data->info().samples;
  if (samples > INT32_MAX) throw base::InputError("a batch can have at most 2147483647 samples");
  // A shorter batch runs the plan that is there, as the end of an epoch does.
  const TrainStep* current = workshop_.current_stepper();
  const int kept = current != nullptr && current->shape().keeps_outputs ? current->shape().micro_batch : 0;
  TrainStep& stepper =
      workshop_.stepper({std::max(kept, job_.settle_micro_batch(static_cast<int>(samples))), true}, {samples});

  // Each call counts as an epoch of one step, which gives it dropout of its own.
  const Epochs epochs{samples, samples};
  const Batch batch = epochs.batch_of(++calls_);
  const ir::StepState state = step_state(job_, calls_, batch, 0);
  data::FeedOptions options = workshop_.training_feed_options();
  options.shuffle = false;
  options.augment.clear();
  options.on_bad_sample = config::OnBadSample::error;
  Inspection inspection(job_, workshop_.replicas());
  OutputCollector collector(stepper, batch, layers::output_shape(job_.network).count());
  job_.in_step_with_others([&] {
    stepper.attach(data, options, Tenure::call);
    stepper.expect_steps(epochs, calls_, calls_);
    stepper.compute(batch, state, collector, inspection.begin(calls_));
    stepper.finish_sums([] { return ControlFlags{}; });
  });
  const Stage& stage = workshop_.replicas().all.front().front();
  const plan::ParameterLayout::Place totals = stage.parameters.layout.totals;
  const auto loss =
      read_one<float>(stage, stage.parameters.buckets[totals.bucket].gradient, totals.offset + ir::total_loss);
  state_ = state;
  applied_ = false;
  return {double{loss} / static_cast<double>(samples), gather_values(*job_.communicator, collector.own_outputs())};
}

base::NamedTensors ManualStep::gradients() const {
  if (!state_) throw base::InputError("there are no gradients yet; compute them from a batch first");
  return workshop_.replicas().gradients();
}

void ManualStep::apply_gradients(double learning_rate) {
  if (!state_ || applied_)
    throw base::InputError("there are no new gradients to apply; compute them from a batch first");
  applied_ = true;
  TrainStep& stepper = *workshop_.current_stepper();
  state_->learning_rate = static_cast<float>(learning_rate);
  stepper.set_state(*state_);
  stepper.update();
  const auto outcome = read_one<optim::StepOutcome>(
      workshop_.replicas().all.front().front(), stepper.updater(0, 0).outcomes(), state_->step % optim::outcome_slots);
  workshop_.updates = outcome.updates;
  if (outcome.non_finite == 0 || job_.experiment.train.on_non_finite == config::OnNonFinite::skip) return;
  stepper.restart_updaters(workshop_.updates);
  throw base::RunError(non_finite_message(state_->step, outcome));
}

}  // namespace convoy::parallel
