#pragma once

#include <deque>

#include "parallel/comm/worker.hpp"
#include "parallel/reduce/all_reduce.hpp"
#include "parallel/reduce/bucket_sum.hpp"

namespace convoy::parallel {

// Sums a step's gradients over its micro-batches, devices and ranks, a bucket at a time while backward still runs.
class Reducer {
 public:
  // Collective.
  Reducer(JobContext& job, const Replicas& replicas);
  ~Reducer();

  int buckets(int stage) const { return static_cast<int>(sums_[stage].size()); }
  const SideQueues& side_queues(int replica, int stage) const {
    return side_queues_[stage * replicas_.all.size() + replica];
  }
  uint64_t device_bytes(int replica, int stage) const;
  size_t launch_count() const;  // of this rank's first replica, in the current step
  // The time for which the devices have had nothing to do but wait for sums.
  double exposed_seconds() const { return exposed_seconds_; }

  // Allocates and binds only for a assignment that it has not seen.
  void begin(const Assignment& assignment);
  // After a replica's `turn`th micro-batch of the step has been enqueued as far as this bucket.
  void set_aside(int replica, int turn, int stage, int bucket);
  // After every replica's last has. All ranks hand over in one order, which ends with the first stage's last bucket.
  void hand_over(int stage, int bucket);
  // Whatever is enqueued after this finds the sums in the gradients. Among several ranks it waits for the devices,
  // asks for this rank's flags at the last moment, and returns everyone's.
  ControlFlags finish(const std::function<ControlFlags()>& my_flags);
  // Waits until nothing of a step is under way, finished or not.
  void abandon_step() noexcept;

 private:
  // One core copies more slowly than a GPU's bus, so buckets pass through the host in several lanes at once.
  // A bucket takes the same lane on every rank.
  struct Lane {
    Lane(int number, Communicator& communicator, config::Compression compression)
        : number(number), wire(communicator, compression) {}

    const int number;
    AllReduce wire;
    size_t step_bytes = 0;
    Worker thread;
  };

  // Even a sum that one device holds whole reaches another context only by way of the host.
  bool goes_through_host() const { return communicator_.size() > 1 || setting_.context_of_replica.back() > 0; }
  void start(BucketSum& sum);
  Lane& take_lane(const BucketSum& sum);
  void complete_on_host(BucketSum& sum, Lane& lane);
  void forget_step();

  Communicator& communicator_;
  Timeline& timeline_;
  const Replicas& replicas_;
  const bool overlap_;
  SumSetting setting_;
  std::vector<SideQueues> side_queues_;
  std::vector<std::vector<BucketSum>> sums_;  // by stage and bucket
  std::map<Assignment, SumPlan> plans_;
  const SumPlan* plan_ = nullptr;
  std::vector<BucketSum*> handed_;
  double exposed_seconds_ = 0;
  std::deque<Lane> lanes_;  // none for a job of one replica
};

}  // namespace convoy::parallel
