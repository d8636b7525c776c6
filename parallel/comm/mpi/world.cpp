#include "parallel/comm/mpi/world.hpp"

#include <cstdlib>

#include "parallel/comm/clock.hpp"
#include "parallel/comm/mpi/calls.hpp"
#include "parallel/comm/mpi/wrap.hpp"

namespace convoy::parallel::mpi {

// Requests may outlive a comparison, so their memory lives here.
struct World::Errors {
  MPI_Comm ranks = MPI_COMM_NULL;
  uint64_t mine = 0;
  std::vector<uint64_t> theirs;
};

World::World(StallHandler on_stall) : errors_(std::make_unique<Errors>()) {
  // Otherwise Open MPI spins, and a thread that it waits for may be stuck behind it for a whole scheduler tick.
  setenv("OMPI_MCA_mpi_yield_when_idle", "1", 0);
  int level = 0;
  check(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &level));
  check(MPI_Comm_dup(MPI_COMM_WORLD, &errors_->ranks));
  communicator_ = wrap(MPI_COMM_WORLD, std::move(on_stall));
}

World::~World() = default;

std::vector<std::optional<uint64_t>> World::compare_errors(uint64_t digest, double seconds) {
  const int size = communicator_->size();
  errors_->mine = digest;
  errors_->theirs.resize(size);
  std::vector<MPI_Request> receipts(size);
  for (int rank = 0; rank < size; ++rank) {
    MPI_Request sending = MPI_REQUEST_NULL;
    MPI_Irecv(&errors_->theirs[rank], 1, MPI_UINT64_T, rank, 0, errors_->ranks, &receipts[rank]);
    MPI_Isend(&errors_->mine, 1, MPI_UINT64_T, rank, 0, errors_->ranks, &sending);
    MPI_Request_free(&sending);
  }
  std::vector<std::optional<uint64_t>> digests(size);
  int heard = 0;
  for (const Stopwatch waited; heard < size && waited.seconds() < seconds;) {
    int rank = 0, arrived = 0;
    MPI_Testany(size, receipts.data(), &rank, &arrived, MPI_STATUS_IGNORE);
    if (arrived == 0) {
      back_off(waited);
      continue;
    }
    digests[rank] = errors_->theirs[rank];
    ++heard;
  }
  return digests;
}

void World::finalize() { MPI_Finalize(); }

std::string World::library_version() {
  char text[MPI_MAX_LIBRARY_VERSION_STRING] = {};
  int length = 0;
  MPI_Get_library_version(text, &length);
  const std::string version = text;
  return version.substr(0, version.find_first_of(",\n"));
}

void World::abort(int status) {
  MPI_Abort(MPI_COMM_WORLD, status);
  std::_Exit(status);
}

}  // namespace convoy::parallel::mpi
