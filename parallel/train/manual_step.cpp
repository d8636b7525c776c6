#include "parallel/train/manual_step.hpp"

#include "parallel/comm/bytes.hpp"
#include "parallel/step/step_loop.hpp"

namespace convoy::parallel {
namespace {

// Reads each micro-batch's outputs before the next overwrites them.
class OutputCollector : public StepHooks {
 public:
  OutputCollector(const TrainStep& train_step, const Batch& batch, size_t width)
      : train_step_(train_step), batch_(batch), width_(width), outputs_(batch.samples * width) {}
  ~OutputCollector() override { train_step_.replicas().settle(); }

  void after_backward(int replica, int turn, int stage) override {
    const Replica& stages = train_step_.replicas().all[replica];
    if (stage + 1 < std::ssize(stages) || turn >= train_step_.run_of(replica).size()) return;
    const Batch part = micro_batch(train_step_.run_of(replica).first + turn);
    const plan::Executable& plan = train_step_.plan(replica).last_stage();
    stages.back().queue.read(
        plan.buffer(plan.graph().outputs), 0,
        std::as_writable_bytes(std::span(outputs_).subspan(part.first * width_, part.samples * width_)));
  }

  std::vector<float> own_outputs() const {
    train_step_.replicas().settle();
    const int last = static_cast<int>(train_step_.replicas().all.size()) - 1;
    const float* all = outputs_.data();
    return {all + micro_batch(train_step_.run_of(0).first).first * width_,
            all + micro_batch(train_step_.run_of(last).end).first * width_};
  }

 private:
  Batch micro_batch(int index) const { return batch_.micro_batch(index, train_step_.shape().micro_batch); }

  const TrainStep& train_step_;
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
  const TrainStep* current = plans_.current_train_step();
  const int kept = current != nullptr && current->shape().keeps_outputs ? current->shape().micro_batch : 0;
  TrainStep& train_step =
      plans_.train_step({std::max(kept, job_.settle_micro_batch(static_cast<int>(samples))), true}, {samples});

  // Each call counts as an epoch of one step, which gives it dropout of its own.
  const Epochs epochs{samples, samples};
  const Batch batch = epochs.batch_of(++calls_);
  const ir::StepState state = step_state(job_, calls_, batch, 0);
  data::FeedOptions options = plans_.training_feed_options();
  options.shuffle = false;
  options.sampling = config::Sampling::uniform;
  options.augment.clear();
  options.on_bad_sample = config::OnBadSample::error;
  Inspection inspection(job_, plans_.replicas());
  OutputCollector collector(train_step, batch, layers::output_shape(job_.network).count());
  job_.in_step_with_others([&] {
    train_step.attach(data, options, DatasetLifetime::call);
    train_step.expect_steps(epochs, calls_, calls_);
    train_step.compute(batch, state, collector, inspection.begin(calls_));
    train_step.finish_allreduce([] { return ControlFlags{}; });
  });
  const auto totals = plans_.replicas().totals();
  state_ = state;
  state_->loss_scale = plans_.replicas().loss_factor();
  applied_ = false;
  return {totals[ir::total_loss] / ir::divisor_of(totals), gather_values(*job_.communicator, collector.own_outputs())};
}

base::NamedTensors ManualStep::gradients() const {
  if (!state_) throw base::InputError("there are no gradients yet; compute them from a batch first");
  return plans_.replicas().gradients(state_->loss_scale);
}

void ManualStep::apply_gradients(double learning_rate) {
  if (!state_ || applied_)
    throw base::InputError("there are no new gradients to apply; compute them from a batch first");
  applied_ = true;
  TrainStep& train_step = *plans_.current_train_step();
  state_->learning_rate = static_cast<float>(learning_rate);
  train_step.set_state(*state_);
  train_step.replicas().enter_epoch(INT32_MAX, plans_.missed_updates);  // a loop by hand has no epochs to wait for
  train_step.update();
  const auto outcome = read_one<ir::StepOutcome>(plans_.replicas().all.front().front(),
                                                 train_step.replicas().all.front().front().optimizer->outcomes,
                                                 state_->step % ir::outcome_slots);
  plans_.updates = outcome.updates;
  plans_.loss_scale = outcome.loss_scale;
  if (outcome.non_finite == 0 || outcome.overflowed != 0 ||
      job_.experiment.train.on_non_finite == config::OnNonFinite::skip)
    return;
  train_step.replicas().restart_optimizer(plans_.updates, plans_.loss_scale);
  throw base::RunError(non_finite_message(state_->step, outcome));
}

}  // namespace convoy::parallel
