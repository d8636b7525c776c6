#include "parallel/step/step_loop.hpp"

#include <fmt/core.h>

#include <cmath>

#include "core/base/random.hpp"

namespace convoy::parallel {

ir::StepState step_state(const JobContext& job, int64_t step, const Batch& batch, double learning_rate) {
  const base::Random dropout(job.experiment.seed, base::RandomUse::dropout, {static_cast<uint64_t>(batch.epoch)});
  return {.random_key = dropout.key(),
          .batch_samples = static_cast<int32_t>(std::max<int64_t>(batch.samples, 1)),
          .step = static_cast<int32_t>(step),
          .learning_rate = static_cast<float>(learning_rate)};
}

std::string non_finite_message(int64_t step, const ir::StepOutcome& outcome) {
  return fmt::format(
      "step {}: the {} is not finite (NaN or infinity), so the step was not applied. Likely causes are too high an "
      "optimizer.lr, no warm-up, unnormalised data, or a NaN in the data (see `convoy check --data`). train.debug "
      "(in C++, ModelOptions::debug) names the layer, and a config's train.on_non_finite: skip passes over such steps",
      step, std::isfinite(outcome.loss_sum) ? "gradient" : "loss");
}

StepLoop::StepLoop(JobContext& job, TrainStep& train_step, Range range, Reporter reporter)
    : job_(job),
      train_step_(train_step),
      range_(std::move(range)),
      reporter_(std::move(reporter)),
      inspection_(job, train_step.replicas()),
      outcomes_(train_step.replicas().all.front().front(),
                train_step.replicas().all.front().front().optimizer->outcomes, range_.steps_done,
                job.communicator->size() > 1,
                [this](int64_t step, const ir::StepOutcome& outcome) { handle(step, outcome); }) {
  job.in_step_with_others([&] { warm_up(); });
  if (job.experiment.parallel.balance && job.topology.replicas() > 1) balancer_.emplace(job, train_step);
}

void StepLoop::warm_up() {
  const Watchdog::Watch watching = job_.watch_building();
  train_step_.expect_steps(range_.epochs, 0, 0);
  train_step_.compute({}, step_state(job_, 0, {}, 0), *this, nullptr);
  train_step_.finish_allreduce([] { return ControlFlags{}; });
  train_step_.update();
  train_step_.replicas().restart_optimizer(range_.updates, range_.loss_scale);
  train_step_.expect_steps(range_.epochs, range_.steps_done + 1, range_.last_step);
}

ControlFlags StepLoop::take_step(const std::function<ControlFlags()>& my_flags) {
  const int64_t step = range_.steps_done + 1;
  const bool alone = job_.communicator->size() == 1;
  const ControlFlags flags = job_.in_step_with_others([&] {
    const Batch batch = range_.epochs.batch_of(step);
    train_step_.compute(batch, step_state(job_, step, batch, range_.learning_rate(step - 1)), *this,
                        inspection_.begin(step));
    // The allreduce among ranks waits for this step, and the last one's report should not.
    if (!alone) outcomes_.drain();
    const ControlFlags shared = train_step_.finish_allreduce(my_flags);
    inspection_.measure_norms();
    train_step_.update(!balancer_ && !failure_);
    range_.steps_done = step;
    if (balancer_ && balancer_->after_step()) train_step_.expect_steps(range_.epochs, step + 1, range_.last_step);
    outcomes_.after_step();
    return alone ? my_flags() : shared;
  });
  // One rank may know of this step's outcome already, but all know of the one before.
  throw_if_failed_by(alone ? step : step - 1);
  return flags;
}

void StepLoop::drain() {
  job_.in_step_with_others([&] {
    train_step_.end_gpu_turn();
    outcomes_.drain();
  });
  throw_if_failed_by(range_.steps_done);
}

void StepLoop::handle(int64_t step, const ir::StepOutcome& outcome) {
  job_.watchdog.beat();
  if (failure_) return;
  const bool is_fault = outcome.non_finite != 0 && outcome.overflowed == 0;
  if (is_fault && job_.experiment.train.on_non_finite == config::OnNonFinite::stop) {
    failure_ = {step, outcome};
    return;
  }
  StepReport report{.step = step,
                    .epoch = range_.epochs.batch_of(step).epoch,
                    .samples = static_cast<int>(outcome.samples),
                    .loss = double{outcome.loss_sum} / outcome.samples,
                    .learning_rate = range_.learning_rate(step - 1),
                    .skipped = outcome.non_finite != 0};
  if (train_step_.replicas().precision == config::Precision::fp16) report.loss_scale = outcome.loss_scale.factor;
  inspection_.move_norms_to(report);
  reporter_(report, outcome);
}

void StepLoop::throw_if_failed_by(int64_t step) const {
  if (failure_ && failure_->first <= step) throw base::RunError(non_finite_message(failure_->first, failure_->second));
}

void StepLoop::after_delivery(int replica, int turn) {
  if (balancer_ && turn == 0) balancer_->start_timing(replica);
}

void StepLoop::after_backward(int replica, int turn, int stage) {
  if (balancer_ && turn == 0 && stage == 0) balancer_->stop_timing(replica);
}

}  // namespace convoy::parallel
