#pragma once

#include "parallel/step/prefetcher.hpp"

namespace convoy::parallel {

// How long feeds serve a dataset.
enum class DatasetLifetime {
  // For many passes, so the devices may hold all of it.
  run,
  // For one pass. The feeds outlive it and take the next dataset of its form, so a loop of small calls allocates
  // nothing. Those calls must all give the same options.
  call
};

// The prefetchers of all this rank's replicas, from one dataset at a time.
class Prefetchers {
 public:
  Prefetchers(const JobContext& job, const Replicas& replicas, const Assigner& assigner)
      : job_(job), replicas_(replicas), assigner_(assigner) {}

  // In the order of the replicas.
  void add_plan(const ReplicaPlan& plan) { targets_.push_back(plan.feed_targets()); }

  void attach(const std::shared_ptr<const data::Dataset>& dataset, const data::FeedOptions& options,
              DatasetLifetime lifetime);
  // Waits for the devices. Nothing reads the dataset afterwards.
  void detach();

  // As Prefetcher::restart.
  void restart(const Epochs& epochs, int64_t first_step, int64_t last_step);
  Prefetcher& operator[](size_t replica) { return prefetchers_[replica]; }
  const Prefetcher& operator[](size_t replica) const { return prefetchers_[replica]; }

 private:
  class StandIn;

  const JobContext& job_;
  const Replicas& replicas_;
  const Assigner& assigner_;
  std::vector<data::FeedTargets> targets_;
  std::shared_ptr<StandIn> stand_in_;  // what the feeds read under DatasetLifetime::call
  std::vector<Prefetcher> prefetchers_;
};

}  // namespace convoy::parallel
