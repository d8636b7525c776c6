#pragma once

#include <mpi.h>

namespace convoy::parallel::mpi {

// Throws base::RunError with MPI's text.
void check(int status);

bool is_done(MPI_Request& request);

// A blocking call would spin on a core that a CPU device needs. MPI holds the request's memory until it is done, so
// this wait cannot be called off.
void wait_idly(MPI_Request& request);

}  // namespace convoy::parallel::mpi
