#pragma once

#include <atomic>
#include <cstdint>

#include "parallel/comm/mpi/liveness.hpp"

namespace convoy::parallel::mpi {

// A barrier for the ranks of a host, which lies in memory that they share. Those who wait sleep until the last one
// wakes them: polling would take a CPU device's cores from its backward pass.
class alignas(128) MeetingPoint {
 public:
  explicit MeetingPoint(int ranks) : ranks_(ranks) {}

  // Throws if the job is abandoned meanwhile.
  void meet(Liveness& liveness);

 private:
  const int ranks_;
  std::atomic<int> arrived_ = 0;
  std::atomic<uint32_t> meetings_held_ = 0;
};

}  // namespace convoy::parallel::mpi
