#include "parallel/comm/mpi/calls.hpp"

#include <string>

#include "core/base/error.hpp"
#include "parallel/comm/clock.hpp"

namespace convoy::parallel::mpi {

void check(int status) {
  if (status == MPI_SUCCESS) return;
  char text[MPI_MAX_ERROR_STRING] = {};
  int length = 0;
  MPI_Error_string(status, text, &length);
  throw base::RunError(std::string("MPI failed: ") + text);
}

bool is_done(MPI_Request& request) {
  int done = 0;
  check(MPI_Test(&request, &done, MPI_STATUS_IGNORE));
  return done != 0;
}

void wait_idly(MPI_Request& request) {
  for (const Stopwatch waited; !is_done(request);) back_off(waited);
}

}  // namespace convoy::parallel::mpi
