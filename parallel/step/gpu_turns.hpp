#pragma once

#include <optional>

#include "parallel/comm/host_sync.hpp"
#include "parallel/setup/job_context.hpp"

namespace convoy::parallel {

// Collective. A mutex for the ranks that share this rank's only GPU, if they should hold it for a whole forward and
// backward pass, and for an update. NVIDIA's driver never runs two processes at once, and switching between them costs
// an eighth of the GPU's time.
std::optional<HostMutex> gpu_turns_for(const JobContext& job);

}  // namespace convoy::parallel
