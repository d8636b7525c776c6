#pragma once

#include <mpi.h>

#include "core/config/experiment.hpp"
#include "parallel/comm/communicator.hpp"

namespace convoy::parallel::mpi {

// Communicator::sum_in_order by messages, for what MPI's own reductions cannot do: a fixed order, and fp32 sums of
// bf16. Each rank receives one slice of every part, adds them up, and sends the sum to all.
void scattered_sum(MPI_Comm ranks, std::span<float> mine, const SumOrder& order, config::Compression wire);

}  // namespace convoy::parallel::mpi
