#pragma once

#include <memory>
#include <optional>

#include "parallel/comm/host_sync.hpp"
#include "parallel/reduce/message.hpp"
#include "parallel/setup/topology.hpp"

namespace convoy::parallel {

// The ranks of this host, which share out an array in slices. The ranks that hold the same slice on every host form
// a rail, and complete its sum among themselves, so a slice crosses the network once for each host.
class HostGroup {
 public:
  // Collective over the job. If it fails on any rank, all throw.
  HostGroup(Communicator& job, const Topology& topology);

  Communicator& ranks() const { return *ranks_; }
  // Null in a job of one host, and for a rank beyond the count of the host that has fewest.
  Communicator* rail() const { return rail_.get(); }
  bool is_whole_job() const { return is_whole_job_; }
  int rails() const { return rails_; }
  void barrier() { barrier_->wait(); }
  void share(size_t tasks, const std::function<void(size_t task)>& run) { barrier_->share(tasks, run); }

  // Replicas are numbered within the host.
  int replicas() const { return static_cast<int>(owners_.size()); }
  int first_replica() const { return first_replica_; }  // of this rank

  Slice slice_of_this_rank(size_t count) const { return slice_of_rank(ranks_->rank(), count); }
  Slice slice_of_replica(int replica, size_t count) const;

 private:
  struct Owner {
    int rank = 0, index = 0, replicas = 0;  // the rank within the host, and the replica among that rank's
  };

  Slice slice_of_rank(int rank, size_t count) const { return Slice{0, count}.part(rank, rails_); }

  std::shared_ptr<Communicator> ranks_, rail_;
  std::optional<HostBarrier> barrier_;
  bool is_whole_job_;
  int rails_ = 0, first_replica_ = 0;
  std::vector<Owner> owners_;
};

}  // namespace convoy::parallel
