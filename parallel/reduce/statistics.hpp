#pragma once

#include "core/ir/ops/batch_norm.hpp"
#include "parallel/reduce/host_group.hpp"
#include "parallel/setup/pinned_window.hpp"

namespace convoy::parallel {

// Merges arrays of `count` values that lie back to back, in their order and in double precision.
std::vector<float> merge_statistics(ir::Exchange::Merge merge, std::span<const float> all, size_t count);

// Merges the replicas' statistics for synchronised batch norm. They are few values, and the devices wait for them, so
// under every transport they take the shortest way: by DMA into a window that the host's ranks share.
class StatisticsExchange {
 public:
  struct Value {
    runtime::Queue queue;
    runtime::Buffer buffer;
  };

  // Collective. `most` is the length of the longest array.
  StatisticsExchange(Communicator& job, const Topology& topology, size_t most);

  // Collective. Enqueues the merged statistics of all the job's replicas into each of this rank's.
  void run(ir::Exchange::Merge merge, size_t count, const std::vector<Value>& replicas);
  // The time for which the devices have waited for it.
  double exposed_seconds() const { return exposed_seconds_; }

 private:
  void gather_across_hosts(std::span<std::byte> rows, size_t row_bytes) const;

  const int first_replica_;
  const std::vector<int> host_of_replica_;
  const size_t table_bytes_;  // a row for each replica of the job
  HostGroup group_;
  std::optional<PinnedWindow> window_;         // two tables in turn, since a rank may be one exchange ahead
  std::vector<runtime::PinnedMemory> merged_;  // by replica
  size_t exchanges_ = 0;
  double exposed_seconds_ = 0;
};

}  // namespace convoy::parallel
