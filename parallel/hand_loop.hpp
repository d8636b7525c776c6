#pragma once

#include "parallel/trainer.hpp"
#include "parallel/workshop.hpp"

namespace convoy::parallel {

// A step in two halves, with the caller in between.
class HandLoop {
 public:
  HandLoop(Job& job, Workshop& workshop) : job_(job), workshop_(workshop) {}

  Trainer::BatchResult compute_gradients(const std::shared_ptr<const data::Dataset>& batch);
  formats::NamedTensors gradients() const;
  void apply_gradients(double learning_rate);
  // For when something else has used the gradients' memory.
  void forget_gradients() { state_.reset(); }

 private:
  Job& job_;
  Workshop& workshop_;
  int calls_ = 0;
  std::optional<ops::StepState> state_;  // of the gradients that the devices hold
  bool applied_ = false;
};

}  // namespace convoy::parallel
