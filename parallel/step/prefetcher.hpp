#pragma once

#include "parallel/replica/replica_plan.hpp"
#include "parallel/step/assignment.hpp"

namespace convoy::parallel {

// What feeds a dataset to a plan. Training adds its shuffling and augmentation.
data::FeedOptions feed_options(const JobContext& job, config::Precision precision, int capacity, uint64_t spare_bytes);

// Keeps one replica's feed loading the micro-batches that the coming steps will assign it. A step that assigns it none
// gets an empty one, which still brings the step's state.
class Prefetcher {
 public:
  Prefetcher(data::Feed feed, const Assigner& assigner, int replica)
      : feed_(std::move(feed)), assigner_(assigner), replica_(replica) {}

  void restart(const Epochs& epochs, int64_t first_step, int64_t last_step);
  // As Feed::deliver.
  std::span<const int64_t> deliver(const runtime::Queue& queue, const ir::StepState& state);

  const data::Feed& feed() const { return feed_; }

 private:
  void request_ahead();

  data::Feed feed_;
  const Assigner& assigner_;
  int replica_;
  Epochs epochs_;
  int64_t next_step_ = 1, last_step_ = 0;
  Batch batch_{.samples = -1};
  Run run_;  // of a batch of batch_'s size
  int next_index_ = 0, indices_left_ = 0;
  size_t open_requests_ = 0;
};

}  // namespace convoy::parallel
