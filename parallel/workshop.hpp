#pragma once

#include "parallel/checkpoint.hpp"
#include "parallel/evaluator.hpp"
#include "parallel/memory_check.hpp"
#include "parallel/stepper.hpp"

namespace convoy::parallel {

// Owns the replicas and their plans, which are made when first needed and kept while they serve. Weights and the
// optimizer's state outlive any remaking. Calls that may make something are collective.
class Workshop {
 public:
  Workshop(Job& job, const formats::NamedTensors& weights);

  const Replicas& replicas() const { return *replicas_; }
  const JobReport& report() const { return report_; }

  // Follows the job's settings after they have changed.
  void reconfigure();
  void resume(const Checkpoint& checkpoint, int micro_batch);

  // `use` says what must fit on the devices together.
  Stepper& stepper(Stepper::Shape shape, const MemoryUse& use);
  Stepper* current_stepper() { return stepper_.get(); }
  Evaluator& evaluator(int capacity);
  data::FeedOptions training_feed_options() const;
  // After an error it also drops the step that was under way.
  void detach_data();

  int32_t updates = 0;  // applied so far

 private:
  void claim_room(int micro_batch, const MemoryUse& use);
  void drop_stepper();
  void remake_replicas(config::Precision precision, const formats::NamedTensors& weights);

  Job& job_;
  JobReport report_;
  uint64_t spare_bytes_ = 0;
  formats::NamedTensors parked_optimizer_;  // while there is no stepper
  std::unique_ptr<Replicas> replicas_;
  std::unique_ptr<Stepper> stepper_;
  std::unique_ptr<Evaluator> evaluator_;
};

}  // namespace convoy::parallel
