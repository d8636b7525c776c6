#include "parallel/reduce/host_group.hpp"

#include <algorithm>

namespace convoy::parallel {

HostGroup::HostGroup(Communicator& job, const Topology& topology) : is_whole_job_(topology.hosts() == 1) {
  const int host = topology.host_of_rank[job.rank()];
  std::vector<int> ranks_of_host(topology.hosts());
  for (int rank = 0; rank < job.size(); ++rank) {
    const int place = ranks_of_host[topology.host_of_rank[rank]]++, count = topology.replicas_of_rank[rank];
    if (topology.host_of_rank[rank] != host) continue;
    if (rank == job.rank()) first_replica_ = replicas();
    for (int index = 0; index < count; ++index) owners_.push_back({place, index, count});
  }
  rails_ = std::ranges::min(ranks_of_host);
  ranks_ = job.split(host, job.rank());
  if (!is_whole_job_) rail_ = job.split(ranks_->rank() < rails_ ? ranks_->rank() : -1, host);
  on_every_rank(job, [&] { barrier_.emplace(*ranks_); });
}

Slice HostGroup::slice_of_replica(int replica, size_t count) const {
  const Owner& owner = owners_[replica];
  return slice_of_rank(owner.rank, count).part(owner.index, owner.replicas);
}

}  // namespace convoy::parallel
