#pragma once

#include "parallel/train/plan_cache.hpp"
#include "parallel/train/trainer.hpp"

namespace convoy::parallel {

// A step in two halves, with the caller in between.
class ManualStep {
 public:
  ManualStep(JobContext& job, PlanCache& plans) : job_(job), plans_(plans) {}

  Trainer::BatchResult compute_gradients(const std::shared_ptr<const data::Dataset>& batch);
  base::NamedTensors gradients() const;
  void apply_gradients(double learning_rate);
  // For when something else has used the gradients' memory.
  void forget_gradients() { state_.reset(); }

 private:
  JobContext& job_;
  PlanCache& plans_;
  int calls_ = 0;
  std::optional<ir::StepState> state_;  // of the gradients that the devices hold
  bool applied_ = false;
};

}  // namespace convoy::parallel
