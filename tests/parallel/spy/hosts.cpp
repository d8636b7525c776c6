#include <mpi.h>
#include <sched.h>

#include <cstdlib>

#include "tests/parallel/spy/spy.hpp"

// Makes MPI take each SPY_RANKS_PER_HOST ranks for a host of their own.
extern "C" int MPI_Comm_split_type(MPI_Comm ranks, int type, int key, MPI_Info info, MPI_Comm* part) {
  const char* each = std::getenv("SPY_RANKS_PER_HOST");
  if (each == nullptr) return PMPI_Comm_split_type(ranks, type, key, info, part);
  int rank = 0;
  PMPI_Comm_rank(ranks, &rank);
  return PMPI_Comm_split(ranks, rank / std::atoi(each), key, part);
}

// Makes every process seem to have SPY_CORES cores.
extern "C" int sched_getaffinity(pid_t process, size_t size, cpu_set_t* allowed) noexcept {
  const char* cores = std::getenv("SPY_CORES");
  if (cores == nullptr) return REAL(sched_getaffinity)(process, size, allowed);
  CPU_ZERO_S(size, allowed);
  for (int core = 0; core < std::atoi(cores); ++core) CPU_SET_S(core, size, allowed);
  return 0;
}
