#pragma once

#include "parallel/checkpoint/checkpoint.hpp"
#include "parallel/replica/memory_check.hpp"
#include "parallel/step/evaluator.hpp"
#include "parallel/step/train_step.hpp"
#include "parallel/train/reports.hpp"

namespace convoy::parallel {

// Owns the replicas and their plans, which are made when first needed and kept while they serve. Weights and the
// optimizer's state outlive any remaking. Calls that may make something are collective.
class PlanCache {
 public:
  PlanCache(JobContext& job, const base::NamedTensors& weights);

  const Replicas& replicas() const { return *replicas_; }
  const JobReport& report() const { return report_; }

  // Follows the job's settings after they have changed.
  void reconfigure();
  void resume(const Checkpoint& checkpoint, int micro_batch);

  // `use` says what must fit on the devices together.
  TrainStep& train_step(TrainStep::Shape shape, const MemoryUse& use);
  TrainStep* current_train_step() { return train_step_.get(); }
  // A few of other capacities are kept too while there is room, so that calls of mixed sizes do not plan anew.
  Evaluator& evaluator(int capacity);
  void note_new_weights();
  data::FeedOptions training_feed_options() const;
  // After an error it also drops the step that was under way.
  void detach_data();

  int32_t updates = 0;                  // applied so far
  std::vector<int32_t> missed_updates;  // as in RunProgress
  ir::LossScale loss_scale;

 private:
  void claim_room(int micro_batch, const MemoryUse& use);
  void restore_optimizer(const base::NamedTensors& state);
  void remake_replicas(config::Precision precision, const base::NamedTensors& weights);

  JobContext& job_;
  JobReport report_;
  uint64_t spare_bytes_ = 0;
  int64_t trained_batch_size_ = 0;  // that the training step's memory was claimed for
  std::unique_ptr<Replicas> replicas_;
  std::unique_ptr<TrainStep> train_step_;
  std::vector<std::unique_ptr<Evaluator>> evaluators_;  // the one used last comes first
};

}  // namespace convoy::parallel
