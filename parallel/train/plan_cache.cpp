#include "parallel/train/plan_cache.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/layers/norm_warnings.hpp"
#include "parallel/comm/bytes.hpp"
#include "parallel/replica/snapshot.hpp"

namespace convoy::parallel {

PlanCache::PlanCache(JobContext& job, const base::NamedTensors& weights)
    : missed_updates(job.experiment.optimizer.groups.size()), job_(job) {
  report_.replicas = job.topology.places;
  report_.micro_batch = job.settle_micro_batch(job.experiment.train.batch_size);
  remake_replicas(job.settle_precision(), weights);
}

void PlanCache::reconfigure() {
  train_step_.reset();
  evaluators_.clear();
  report_.micro_batch = job_.settle_micro_batch(job_.experiment.train.batch_size);
  if (replicas_->precision != job_.settle_precision() || replicas_->profiled != needs_profiling(job_.experiment)) {
    const bool has_trained = replicas_->has_optimizer();
    Snapshot snapshot(replicas_->all.front(), has_trained);
    snapshot.take();
    const base::NamedTensors optimizer = snapshot.optimizer_state();
    remake_replicas(job_.settle_precision(), snapshot.weights());
    if (has_trained) restore_optimizer(optimizer);
  }
}

void PlanCache::resume(const Checkpoint& checkpoint, int micro_batch) {
  train_step_.reset();
  if (replicas_->precision != checkpoint.precision) {
    remake_replicas(checkpoint.precision, checkpoint.weights);
  } else {
    replicas_->upload(checkpoint.weights);
  }
  report_.micro_batch = micro_batch;
  claim_room(micro_batch, {.batch_size = job_.experiment.train.batch_size});
  restore_optimizer(checkpoint.optimizer);
  job_.transport = {.began_with = checkpoint.transport};
  updates = checkpoint.progress.updates;
  loss_scale = checkpoint.progress.loss_scale;
  missed_updates = checkpoint.progress.missed_updates;
  missed_updates.resize(job_.experiment.optimizer.groups.size());
}

void PlanCache::remake_replicas(config::Precision precision, const base::NamedTensors& weights) {
  evaluators_.clear();
  std::unique_ptr<Replicas> made;
  on_every_rank(*job_.communicator, [&] { made = std::make_unique<Replicas>(job_, precision, weights); });
  replicas_ = std::move(made);
  report_.precision = precision;
}

void PlanCache::restore_optimizer(const base::NamedTensors& state) {
  on_every_rank(*job_.communicator, [&] {
    replicas_->start_optimizer(job_.experiment.optimizer);
    replicas_->upload_optimizer(state);
  });
}

void PlanCache::claim_room(int micro_batch, const MemoryUse& use) {
  on_every_rank(*job_.communicator, [&] { spare_bytes_ = require_room(job_, *replicas_, micro_batch, use); });
}

TrainStep& PlanCache::train_step(TrainStep::Shape shape, const MemoryUse& use) {
  const int64_t micro_batches = base::ceil_div(use.batch_size, shape.micro_batch);
  if (job_.experiment.parallel.sync_batch_norm && micro_batches > job_.topology.replicas()) {
    throw base::InputError(fmt::format(
        "parallel.sync_batch_norm needs at most one micro-batch for each replica, but a batch has {} and the "
        "job has {} replica(s); raise or drop train.micro_batch",
        micro_batches, job_.topology.replicas()));
  }
  if (train_step_ && train_step_->shape().micro_batch == shape.micro_batch &&
      train_step_->shape().keeps_outputs == shape.keeps_outputs) {
    return *train_step_;
  }
  layers::check_trainable(job_.network);
  layers::check_groups(job_.network, job_.experiment.optimizer);
  layers::warn_of_norms_over_one_value(job_.network, use.batch_size, shape.micro_batch,
                                       job_.experiment.parallel.sync_batch_norm, job_.job_log);
  train_step_.reset();
  std::erase_if(evaluators_, [&](const auto& each) { return !use.infers || each->capacity() != shape.micro_batch; });
  const Watchdog::Watch watching = job_.watch_building();
  claim_room(shape.micro_batch, use);
  trained_batch_size_ = use.batch_size;
  job_.in_step_with_others([&] {
    replicas_->start_optimizer(job_.experiment.optimizer);
    replicas_->restart_optimizer(updates, loss_scale);
    train_step_ = std::make_unique<TrainStep>(job_, *replicas_, shape);
  });
  report_.transport = job_.transport.name;
  report_.transport_reason = job_.transport.reason;
  return *train_step_;
}

Evaluator& PlanCache::evaluator(int capacity) {
  const auto found = std::ranges::find(evaluators_, capacity, &Evaluator::capacity);
  if (found != evaluators_.end()) {
    std::rotate(evaluators_.begin(), found, found + 1);
    return *evaluators_.front();
  }
  const Watchdog::Watch watching = job_.watch_building();
  // The training plan stays on the devices beside it.
  const int trained = train_step_ ? train_step_->shape().micro_batch : 0;
  claim_room(std::max(capacity, trained),
             {train_step_ ? trained_batch_size_ : 0, true, std::max(trained, 1), capacity});
  // The rest of the spare memory is for data and the driver. All ranks must keep the same plans.
  constexpr size_t most_others = 3;
  const auto others_fit = [&] {
    uint64_t bytes = 0;
    for (const auto& other : evaluators_) bytes += other->device_bytes();
    return !on_any_rank(*job_.communicator, evaluators_.size() > most_others || bytes > spare_bytes_ / 4);
  };
  while (!evaluators_.empty() && !others_fit()) evaluators_.pop_back();
  job_.in_step_with_others([&] {
    evaluators_.insert(evaluators_.begin(), std::make_unique<Evaluator>(job_, *replicas_, capacity, spare_bytes_));
  });
  return *evaluators_.front();
}

void PlanCache::note_new_weights() {
  for (const auto& evaluator : evaluators_) evaluator->note_new_weights();
}

void PlanCache::detach_data() {
  if (train_step_) train_step_->detach();
  if (!evaluators_.empty()) evaluators_.front()->detach();
  job_.timeline.turn_off();
}

data::FeedOptions PlanCache::training_feed_options() const {
  data::FeedOptions options = feed_options(job_, replicas_->precision, train_step_->shape().micro_batch, spare_bytes_);
  options.shuffle = job_.experiment.data.shuffle;
  options.sampling = job_.experiment.data.sampling;
  options.batch_size = job_.experiment.train.batch_size;
  options.augment = job_.experiment.data.augment;
  return options;
}

}  // namespace convoy::parallel
