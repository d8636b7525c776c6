#include <mpi.h>
#include <sched.h>
#include <sys/socket.h>

#include <cerrno>
#include <cstdlib>

#include "tests/parallel/spy/spy.hpp"

// Makes MPI place the ranks as SPY_HOSTS says, with a letter for each rank's host: "abab".
extern "C" int MPI_Comm_split_type(MPI_Comm ranks, int type, int key, MPI_Info info, MPI_Comm* part) {
  const char* hosts = std::getenv("SPY_HOSTS");
  if (hosts == nullptr) return PMPI_Comm_split_type(ranks, type, key, info, part);
  int rank = 0;
  PMPI_Comm_rank(ranks, &rank);
  return PMPI_Comm_split(ranks, hosts[rank], key, part);
}

// Under SPY_NO_LOCAL_SOCKETS, ranks find no abstract sockets of each other, as in separate network namespaces.
extern "C" int connect(int socket, const sockaddr* address, socklen_t length) {
  const bool is_abstract = address->sa_family == AF_UNIX && address->sa_data[0] == '\0';
  if (!is_abstract || std::getenv("SPY_NO_LOCAL_SOCKETS") == nullptr) return REAL(connect)(socket, address, length);
  errno = ECONNREFUSED;
  return -1;
}

// Makes every process seem to have SPY_CORES cores.
extern "C" int sched_getaffinity(pid_t process, size_t size, cpu_set_t* allowed) noexcept {
  const char* cores = std::getenv("SPY_CORES");
  if (cores == nullptr) return REAL(sched_getaffinity)(process, size, allowed);
  CPU_ZERO_S(size, allowed);
  for (int core = 0; core < std::atoi(cores); ++core) CPU_SET_S(core, size, allowed);
  return 0;
}
