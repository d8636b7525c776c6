#pragma once

#include <string>
#include <vector>

#include "core/base/log.hpp"
#include "core/config/experiment.hpp"
#include "parallel/comm/communicator.hpp"
#include "parallel/setup/replica_place.hpp"

namespace convoy::parallel {

// Every transport, checked and timed on made-up gradients, for `convoy doctor`. Times are medians from device to
// device.
struct TransportSurvey {
  struct Row {
    std::string name;
    std::string obstacle;  // why it cannot work; empty if it ran
    double milliseconds = 0;
    int64_t wrong = 0;
  };

  std::vector<ReplicaPlace> replicas;
  int hosts = 0;
  // MPI_Allreduce through pinned buffers, from each rank's first device; and those copies without it.
  double plain_milliseconds = 0, copy_milliseconds = 0;
  std::vector<Row> transports;
  std::string chosen;  // empty if none gives right values
};

// Collective. Throws base::InputError if the spec names a transport that cannot work.
TransportSurvey survey_transports(const config::ParallelSpec& spec, Communicator& ranks, size_t bytes,
                                  const base::Log& log);

}  // namespace convoy::parallel
