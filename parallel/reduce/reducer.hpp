#pragma once

#include <map>
#include <mutex>

#include "parallel/reduce/all_reduce.hpp"
#include "parallel/reduce/gradient_bucket.hpp"

namespace convoy::parallel {

// Adds up a step's gradients over its micro-batches, devices and ranks, a bucket at a time while backward still runs.
// Replicas are numbered within the rank.
class Reducer {
 public:
  // Collective. An estimate of the backward pass's time helps to choose the transport.
  Reducer(JobContext& job, const Replicas& replicas, double backward_milliseconds);
  ~Reducer() { abandon_step(); }

  int buckets(int stage) const { return static_cast<int>(buckets_.front()[stage].size()); }
  const Endpoint& endpoint(int replica, int stage) const { return stages_[stage].endpoints[replica]; }
  uint64_t device_bytes(int replica, int stage) const;
  size_t launch_count() const;  // of this rank's first replica, in the current step
  // The time for which the devices have had nothing to do but wait for allreduces.
  double exposed_seconds() const { return exposed_seconds_; }

  // Allocates and binds only for an assignment that it has not seen.
  void begin(const Assignment& assignment);
  // After a replica's `turn`th micro-batch has been enqueued as far as this bucket; a replica without any calls it
  // with turn 0. Each replica may call from a thread of its own, in the order of a stage's buckets.
  void release(int replica, int turn, int stage, int bucket);
  // Whatever is enqueued after this finds the sums in the gradients. Among several replicas it waits for the devices.
  void finish();
  // Waits until nothing of a step is under way, finished or not.
  void abandon_step() noexcept;

 private:
  // Buckets of one stage that travel together.
  struct Group {
    std::vector<Message> messages;  // under compression, the exact values and the rounded ones
    size_t released = 0;            // by so many replicas
  };
  struct Plan {
    std::vector<Accumulation> accumulations;  // by replica
    SumOrder order;
    std::map<std::pair<int, int>, Group> groups;  // by stage and last bucket
  };

  void make_plan(const Assignment& assignment, Plan& plan);
  Group make_group(const Plan& plan, int stage, Run buckets) const;
  void start(int stage, Group& group);
  Message& last_message() const { return plan_->groups.at({0, buckets(0) - 1}).messages.back(); }

  const JobContext& job_;
  const Replicas& replicas_;
  const bool is_alone_, compresses_;
  std::vector<std::vector<std::vector<GradientBucket>>> buckets_;  // by replica, stage and bucket
  std::vector<Participants> stages_;
  std::vector<std::unique_ptr<AllReduce>> all_reduces_;  // by stage; none for a job of one replica
  std::map<Assignment, Plan> plans_;
  Plan* plan_ = nullptr;
  std::mutex releasing_;
  double exposed_seconds_ = 0;
};

}  // namespace convoy::parallel
