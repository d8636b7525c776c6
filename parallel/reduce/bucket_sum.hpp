#pragma once

#include "parallel/reduce/sum_plan.hpp"
#include "parallel/replica/replicas.hpp"

namespace convoy::parallel {

// A stage's queues besides the one that computes. Results have their own, or they would wait behind later buckets.
struct SideQueues {
  runtime::Queue outgoing, incoming;
};

// One bucket's way from each of a rank's replicas to their sum and back. A buffer is written only by the device that
// it was made for, and every hand-over between queues goes through an event.
class BucketSum {
 public:
  struct Member {
    const Stage* stage;
    SideQueues side;
  };

  BucketSum(const std::vector<Member>& members, int bucket, Timeline& timeline);

  int bucket() const { return bucket_; }
  size_t bytes() const { return bytes_; }
  const plan::ParameterLayout& layout() const { return members_.front().stage->parameters.layout; }

  // Allocates and binds what a plan needs.
  void prepare(const SumPlan& plan, bool through_host);
  uint64_t device_bytes(int replica) const;

  // On the replica's own queue.
  void set_aside(const std::vector<SumPlan::Move>& moves);
  // Once every replica's last micro-batch is enqueued as far as this bucket.
  void add_across_devices(const SumPlan& plan);
  void wait_until_computed() const;

  // Either the sum is complete on one device...
  void copy_to_all(SumPlan::Place sum);
  // ...or it is completed on the host. The last two may run on another thread.
  void start_download(const SumPlan& plan);
  std::span<float> wait_for_download() const;
  void upload();
  // In place of upload(), when the step has failed.
  void abandon_download() noexcept;

  // Makes each replica's own queue wait until it holds the sum and nobody reads its buffers.
  void rejoin();

 private:
  struct Mapping {
    SumPlan::Place place;
    std::span<std::byte> bytes;
  };

  bool is_summed_in_place(const SumPlan& plan) const;
  SumPlan::Place unmap();
  const runtime::Buffer& buffer(SumPlan::Place place);
  const runtime::Kernel& addition(const SumPlan::Move& move);

  std::vector<Member> members_;
  Timeline& timeline_;
  int bucket_;
  size_t bytes_;
  std::vector<std::vector<runtime::Buffer>> slots_;  // by replica
  std::map<std::pair<SumPlan::Place, SumPlan::Place>, runtime::Kernel> additions_;
  runtime::PinnedMemory host_;
  std::optional<Mapping> mapping_;  // takes the place of `host_` while a sum is made in place
  std::vector<runtime::Event> computed_, latest_, delivered_;  // by replica
  int source_ = -1;                                            // the replica that the others copy from, if any
};

}  // namespace convoy::parallel
