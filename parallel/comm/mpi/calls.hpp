#pragma once

#include <mpi.h>

#include <cstddef>

namespace convoy::parallel::mpi {

// A message too large to be sent eagerly waits for a go-ahead, which TCP queues behind the data coming the other way,
// so that a link's two directions take turns. Sums therefore travel as many small messages.
constexpr size_t eager_bytes = 60 << 10, messages_in_flight = 32;

// Throws base::RunError with MPI's text.
void check(int status);

// Collective.
bool on_all(MPI_Comm ranks, bool mine);

bool is_done(MPI_Request& request);

// A blocking call would spin on a core that a CPU device needs. MPI holds the request's memory until it is done, so
// this wait cannot be called off.
void wait_idly(MPI_Request& request);

}  // namespace convoy::parallel::mpi
