#include "parallel/step/gpu_turns.hpp"

#include <algorithm>
#include <string>
#include <vector>

namespace convoy::parallel {

std::optional<HostMutex> gpu_turns_for(const JobContext& job) {
  Communicator& ranks = *job.communicator;
  // Ranks that merge statistics wait for each other within a pass.
  if (ranks.size() == 1 || job.merges_statistics()) return std::nullopt;
  const std::vector<std::vector<AssignedDevice>>& devices = job.topology.devices;
  const AssignedDevice& first = devices.front().front();
  std::string gpu;
  if (devices.size() * devices.front().size() == 1 && runtime::is_nvidia(first.device.abilities())) {
    gpu = std::to_string(job.topology.host_of_rank[ranks.rank()]) + " " + first.hardware_id;
  }
  const std::vector<std::string> all = ranks.gather_all(gpu);
  const bool is_shared = !gpu.empty() && !first.hardware_id.empty() && std::ranges::count(all, gpu) > 1;
  const auto first_user = static_cast<int>(std::ranges::find(all, gpu) - all.begin());
  const std::shared_ptr<Communicator> users = ranks.split(is_shared ? first_user : -1, ranks.rank());
  return users ? std::optional(HostMutex(users)) : std::nullopt;
}

}  // namespace convoy::parallel
