#pragma once

#include <algorithm>

#include "core/base/log.hpp"
#include "core/config/experiment.hpp"
#include "core/runtime/device.hpp"
#include "parallel/comm/communicator.hpp"
#include "parallel/setup/replica_place.hpp"

namespace convoy::parallel {

struct AssignedDevice {
  runtime::Device device;
  uint64_t bytes = 0;       // its part of memory that other devices and ranks may share
  std::string hardware_id;  // as runtime::FoundDevice has it
};

// Where a job's replicas lie. They are numbered through the ranks in order.
struct Topology {
  std::vector<std::vector<AssignedDevice>> devices;  // this rank's, by replica and stage
  int first_replica = 0;
  std::vector<int> replicas_of_rank, host_of_rank;
  std::vector<ReplicaPlace> places;
  std::vector<std::string> kinds_of_replica;  // equal where the devices and their platforms are

  // Over the whole job.
  std::vector<std::string> device_kinds;
  bool all_have_matrix_units = true;  // for bf16
  uint64_t sub_buffer_alignment = 0, max_allocation = UINT64_MAX;
  int lanes = INT32_MAX;  // the allreduces that every rank runs at once

  int replicas() const { return static_cast<int>(places.size()); }
  int hosts() const { return std::ranges::max(host_of_rank) + 1; }
  std::vector<int> host_of_replica() const;
};

// Collective. Rank 0 logs what keeps the job from its hardware, with the cure.
Topology place_replicas(const config::ParallelSpec& spec, Communicator& communicator, const base::Log& log);

}  // namespace convoy::parallel
