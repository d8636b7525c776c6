#include "convoy/mpi.hpp"

#include "api/internals.hpp"
#include "parallel/comm/mpi/wrap.hpp"

namespace convoy {

Ranks mpi_ranks(MPI_Comm communicator) { return Internals::ranks_of(parallel::mpi::wrap(communicator)); }

}  // namespace convoy
