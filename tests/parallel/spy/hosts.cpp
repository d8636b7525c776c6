#include <mpi.h>

#include <cstdlib>

// Makes MPI take each SPY_RANKS_PER_HOST ranks for a host of their own.
extern "C" int MPI_Comm_split_type(MPI_Comm ranks, int type, int key, MPI_Info info, MPI_Comm* part) {
  const char* each = std::getenv("SPY_RANKS_PER_HOST");
  if (each == nullptr) return PMPI_Comm_split_type(ranks, type, key, info, part);
  int rank = 0;
  PMPI_Comm_rank(ranks, &rank);
  return PMPI_Comm_split(ranks, rank / std::atoi(each), key, part);
}
