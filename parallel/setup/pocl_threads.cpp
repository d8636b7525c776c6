#include "parallel/setup/pocl_threads.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <string>

#include "parallel/comm/environment.hpp"

namespace convoy::parallel {
namespace {

// A script between mpirun and the rank has the rank's variables too.
bool is_child_of_mpirun() {
  if (!started_by_open_mpi()) return false;
  std::ifstream variables(fmt::format("/proc/{}/environ", getppid()));
  if (!variables) return false;
  for (std::string variable; std::getline(variables, variable, '\0');) {
    if (variable.starts_with("OMPI_COMM_WORLD_RANK=")) return false;
  }
  return true;
}

}  // namespace

std::optional<int> pocl_threads_for(const runtime::HostCores& cores, int ranks, bool child_of_mpirun) {
  // With one, `parallel.split` could make no sub-devices.
  constexpr int least_threads = 2;
  // Another parent may be bound with the rank, and then says nothing of the job's cores.
  const bool parent_has_jobs_cores = cores.own < cores.launcher || (cores.own == cores.launcher && child_of_mpirun);
  if (!parent_has_jobs_cores) return std::nullopt;
  const int threads = std::max(least_threads, std::min(cores.own, cores.launcher / ranks));
  return threads < cores.launcher ? std::optional(threads) : std::nullopt;
}

void limit_pocl_threads() {
  // The last pins thread n to core n, so ranks must keep the threads that tell them apart.
  for (const char* choice :
       {"POCL_MAX_PTHREAD_COUNT", "POCL_CPU_MAX_CU_COUNT", "POCL_MAX_COMPUTE_UNITS", "POCL_AFFINITY"}) {
    if (std::getenv(choice) != nullptr) return;
  }
  // Ranks with different command lines may not all use the CPU.
  const int ranks = number_in_environment("OMPI_NUM_APP_CTX") > 1
                        ? 1
                        : std::max(1, number_in_environment("OMPI_COMM_WORLD_LOCAL_SIZE"));
  if (const auto threads = pocl_threads_for(runtime::HostCores::of_this_process(), ranks, is_child_of_mpirun())) {
    setenv("POCL_MAX_PTHREAD_COUNT", std::to_string(*threads).c_str(), 1);
  }
}

}  // namespace convoy::parallel
