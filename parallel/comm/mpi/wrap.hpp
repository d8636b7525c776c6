#pragma once

#include <mpi.h>

#include "parallel/comm/communicator.hpp"

namespace convoy::parallel::mpi {

// The ranks of a caller's communicator, on duplicates of it. Making the result is collective, and so is dropping it,
// which may come before or after MPI_Finalize. Throws base::InputError unless MPI runs with MPI_THREAD_MULTIPLE.
// Without `on_stall`, a stalled or failed rank makes the collectives of all ranks throw.
std::shared_ptr<Communicator> wrap(MPI_Comm ranks, StallHandler on_stall = nullptr);

}  // namespace convoy::parallel::mpi
