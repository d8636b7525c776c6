#pragma once

#include "parallel/step/balancer.hpp"
#include "parallel/step/inspection.hpp"
#include "parallel/step/outcomes.hpp"

namespace convoy::parallel {

ir::StepState step_state(const JobContext& job, int64_t step, const Batch& batch, double learning_rate);

// The words for a step whose loss or gradient was not finite.
std::string non_finite_message(int64_t step, const ir::StepOutcome& outcome);

// Takes consecutive steps over a dataset. fit() and bench() both run on it.
class StepLoop : private StepHooks {
 public:
  struct Range {
    Epochs epochs;
    int64_t steps_done = 0, last_step = 0;
    int32_t updates = 0;  // applied so far
    ir::LossScale loss_scale;
    std::function<double(int64_t steps_done)> learning_rate;
  };
  using Reporter = std::function<void(const StepReport&, const ir::StepOutcome&)>;

  // `train_step` must have its dataset. A step without samples runs first, so that every driver has done its compiling.
  StepLoop(JobContext& job, TrainStep& train_step, Range range, Reporter reporter);

  // Returns the flags that any rank has raised. Both throw base::RunError for a non-finite step, at the same point on
  // every rank.
  ControlFlags take_step(const std::function<ControlFlags()>& my_flags);
  void drain();

  int64_t steps_done() const { return range_.steps_done; }

 private:
  void warm_up();
  void handle(int64_t step, const ir::StepOutcome& outcome);
  void throw_if_failed_by(int64_t step) const;

  void after_delivery(int replica, int turn) override;
  void after_backward(int replica, int turn, int stage) override;

  JobContext& job_;
  TrainStep& train_step_;
  Range range_;
  const Reporter reporter_;
  Inspection inspection_;

  std::optional<Balancer> balancer_;
  std::optional<std::pair<int64_t, ir::StepOutcome>> failure_;
  OutcomeReader outcomes_;
};

}  // namespace convoy::parallel
