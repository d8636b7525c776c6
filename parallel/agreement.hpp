#pragma once

#include "core/config/experiment.hpp"
#include "parallel/communicator.hpp"

namespace convoy::parallel {

// Throws base::InputError on every rank, naming the first key in which one differs from rank 0. Paths,
// parallel.devices and parallel.split may differ.
void require_agreement(Communicator& communicator, const config::Settings& settings);

}  // namespace convoy::parallel
