#include "core/runtime/core_share.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <thread>

namespace convoy::runtime {
namespace {

int cores_allowed_to(pid_t process) {
  cpu_set_t allowed;
  if (sched_getaffinity(process, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
  return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
}

}  // namespace

HostCores HostCores::of_this_process() { return {cores_allowed_to(0), cores_allowed_to(getppid())}; }

CoreShare share_cores(int compute_units, const HostCores& cores, const DeviceShare& share) {
  // A driver that heeds the binding reports this rank's cores alone, and those need no further sharing.
  const int job_cores = std::max(compute_units, cores.launcher);
  const int units = std::min({compute_units, cores.own, job_cores / share.sharers});
  CoreShare result{.units_each = std::max(1, units / share.split)};
  const int part_count = compute_units / result.units_each;
  for (int i = 0; i < share.split; ++i) result.parts.push_back((share.sharer * share.split + i) % part_count);
  return result;
}

}  // namespace convoy::runtime
