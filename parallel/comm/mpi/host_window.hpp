#pragma once

#include "parallel/comm/mpi/meeting_point.hpp"

namespace convoy::parallel::mpi {

// Sums among the ranks of one host through shared memory. An array passes in chunks that stay in cache: each rank
// publishes its chunk, adds up one slice of all of them, and copies the other slices' sums.
class HostWindow {
 public:
  // Collective. Null on every rank if shared memory is short.
  static std::unique_ptr<HostWindow> open(MPI_Comm host, Liveness& liveness);
  ~HostWindow();

  // As Communicator::sum_in_order. `finish_slice`, if given, may change this rank's sums before the others see them.
  void sum(std::span<float> mine, const SumOrder& order, const std::function<void(std::span<float>)>& finish_slice);

 private:
  HostWindow(MPI_Comm host, MPI_Win window, Liveness& liveness);

  MPI_Win window_;
  Liveness& liveness_;
  int rank_ = 0, size_ = 0;
  MeetingPoint* meeting_point_ = nullptr;
  float* sums_ = nullptr;       // one chunk
  float* published_ = nullptr;  // a chunk for each rank
};

}  // namespace convoy::parallel::mpi
