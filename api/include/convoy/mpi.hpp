#pragma once

// Training on several ranks. Link MPI yourself, and start it with MPI_Init_thread at MPI_THREAD_MULTIPLE.

#include <mpi.h>

#include "convoy/options.hpp"

namespace convoy {

// For ModelOptions::ranks. All ranks of the communicator call it. Convoy works on duplicates of the communicator,
// and never starts, finalizes or aborts MPI.
Ranks mpi_ranks(MPI_Comm communicator);

}  // namespace convoy
