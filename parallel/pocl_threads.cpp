#include "parallel/pocl_threads.hpp"

#include <algorithm>
#include <cstdlib>
#include <string>

namespace convoy::parallel {

std::optional<int> pocl_threads_for(const runtime::HostCores& cores, int ranks, bool bound_by_launcher) {
  // With one, `parallel.split` could make no sub-devices.
  constexpr int least_threads = 2;
  // The parent may be a script that is bound with the rank, and then says nothing of the job's cores.
  const bool parent_has_jobs_cores =
      cores.own < cores.launcher || (cores.own == cores.launcher && ranks > 1 && !bound_by_launcher);
  if (!parent_has_jobs_cores || cores.launcher <= least_threads) return std::nullopt;
  return std::max(least_threads, std::min(cores.own, cores.launcher / ranks));
}

void limit_pocl_threads() {
  const char* told = std::getenv("OMPI_COMM_WORLD_LOCAL_SIZE");
  const int ranks = told != nullptr ? std::max(1, static_cast<int>(std::strtol(told, nullptr, 10))) : 1;
  const bool bound = std::getenv("OMPI_MCA_orte_bound_at_launch") != nullptr;
  if (const auto threads = pocl_threads_for(runtime::HostCores::of_this_process(), ranks, bound)) {
    setenv("POCL_MAX_PTHREAD_COUNT", std::to_string(*threads).c_str(), 0);
  }
}

}  // namespace convoy::parallel
