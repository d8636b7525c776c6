#pragma once

#include "core/base/named_tensors.hpp"
#include "core/data/dataset.hpp"
#include "core/layers/network.hpp"
#include "parallel/comm/communicator.hpp"

namespace convoy::parallel {

// Throws base::InputError on every rank, naming the first key in which one differs from rank 0.
void require_agreement(Communicator& communicator, const config::Settings& settings);

// All that decides a job's numbers and its collectives, bar the data.
config::Settings job_settings(const config::Experiment& experiment, const layers::Network& network);

config::Settings data_settings(const data::Splits& data);

uint64_t checksum(const base::NamedTensors& tensors, uint64_t seed = 0);

}  // namespace convoy::parallel
