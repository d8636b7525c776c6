#include "parallel/step/step_loop.hpp"

#include <fmt/core.h>

#include <cmath>

#include "core/base/random.hpp"

namespace convoy::parallel {

ir::StepState step_state(const Job& job, int64_t step, const Batch& batch, double learning_rate) {
  const base::Random dropout(job.experiment.seed, base::RandomUse::dropout, {static_cast<uint64_t>(batch.epoch)});
  return {.random_key = dropout.key(),
          .batch_samples = static_cast<int32_t>(std::max<int64_t>(batch.samples, 1)),
          .step = static_cast<int32_t>(step),
          .learning_rate = static_cast<float>(learning_rate)};
}

std::string non_finite_message(int64_t step, const optim::StepOutcome& outcome) {
  return fmt::format(
      "step {}: the {} is not finite (NaN or infinity), so the step was not applied. Likely causes are too high an "
      "optimizer.lr, no warm-up, unnormalised data, or a NaN in the data (see `convoy check --data`). train.debug "
      "(in C++, ModelOptions::debug) names the layer, and a config's train.on_non_finite: skip passes over such steps",
      step, std::isfinite(outcome.loss_sum) ? "gradient" : "loss");
}

StepLoop::StepLoop(Job& job, TrainStep& stepper, Course course, Reporter reporter)
    : job_(job),
      stepper_(stepper),
      course_(std::move(course)),
      reporter_(std::move(reporter)),
      inspection_(job, stepper.replicas()),
      outcomes_(stepper.replicas().all.front().front(), stepper.updater(0, 0).outcomes(), course_.steps_done,
                job.communicator->size() > 1,
                [this](int64_t step, const optim::StepOutcome& outcome) { handle(step, outcome); }) {
  job.in_step_with_others([&] { warm_up(); });
  if (job.experiment.parallel.balance && job.placement.replicas() > 1) balancer_.emplace(job, stepper);
}

void StepLoop::warm_up() {
  const Watchdog::Watch watching = job_.watch_building();
  stepper_.expect_steps(course_.epochs, 0, 0);
  stepper_.compute({}, step_state(job_, 0, {}, 0), *this, nullptr);
  stepper_.finish_sums([] { return ControlFlags{}; });
  stepper_.update();
  stepper_.restart_updaters(course_.updates);
  stepper_.expect_steps(course_.epochs, course_.steps_done + 1, course_.last_step);
}

ControlFlags StepLoop::take_step(const std::function<ControlFlags()>& my_wishes) {
  const int64_t step = course_.steps_done + 1;
  const bool alone = job_.communicator->size() == 1;
  const ControlFlags wishes = job_.in_step_with_others([&] {
    const Batch batch = course_.epochs.batch_of(step);
    stepper_.compute(batch, step_state(job_, step, batch, course_.learning_rate(step - 1)), *this,
                     inspection_.begin(step));
    // Summing among ranks waits for this step, and the last one's report should not.
    if (!alone) outcomes_.drain();
    const ControlFlags shared = stepper_.finish_sums(my_wishes);
    inspection_.measure_norms();
    stepper_.update();
    course_.steps_done = step;
    if (balancer_ && balancer_->after_step()) stepper_.expect_steps(course_.epochs, step + 1, course_.last_step);
    outcomes_.after_step();
    return alone ? my_wishes() : shared;
  });
  // One rank may know of this step's outcome already, but all know of the one before.
  throw_if_failed_by(alone ? step : step - 1);
  return wishes;
}

void StepLoop::drain() {
  job_.in_step_with_others([&] { outcomes_.drain(); });
  throw_if_failed_by(course_.steps_done);
}

void StepLoop::handle(int64_t step, const optim::StepOutcome& outcome) {
  job_.watchdog.beat();
  if (failure_) return;
  if (outcome.non_finite != 0 && job_.experiment.train.on_non_finite == config::OnNonFinite::stop) {
    failure_ = {step, outcome};
    return;
  }
  StepReport report{.step = step,
                    .epoch = course_.epochs.batch_of(step).epoch,
                    .samples = static_cast<int>(outcome.samples),
                    .loss = double{outcome.loss_sum} / outcome.samples,
                    .learning_rate = course_.learning_rate(step - 1),
                    .skipped = outcome.non_finite != 0};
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
