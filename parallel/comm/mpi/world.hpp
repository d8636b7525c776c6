#pragma once

// MPI_COMM_WORLD from start to end, for Session. This header needs no MPI.

#include <optional>

#include "parallel/comm/communicator.hpp"

namespace convoy::parallel::mpi {

class World {
 public:
  explicit World(StallHandler on_stall);
  ~World();

  const std::shared_ptr<Communicator>& communicator() const { return communicator_; }

  // Tells every rank of this one's error, and listens for theirs. By rank; empty for one that has not failed in time.
  std::vector<std::optional<uint64_t>> compare_errors(uint64_t digest, double seconds);
  // Collective.
  void finalize();
  static std::string library_version();
  [[noreturn]] static void abort(int status);

 private:
  struct Errors;
  std::shared_ptr<Communicator> communicator_;
  std::unique_ptr<Errors> errors_;
};

}  // namespace convoy::parallel::mpi
