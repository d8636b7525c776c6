#pragma once

#include <optional>

#include "core/base/named_tensors.hpp"
#include "core/data/dataset.hpp"
#include "core/layers/network.hpp"
#include "parallel/comm/communicator.hpp"

namespace convoy::parallel {

// Throws base::InputError on every rank, naming the first key in which one differs from rank 0. Paths,
// parallel.devices and parallel.split may differ.
void require_agreement(Communicator& communicator, const config::Settings& settings);

struct Difference {
  std::string key, first, second;
};

std::optional<Difference> first_difference(const config::Settings& first, const config::Settings& second);

// What decides a run's numbers, bar its length, precision and micro-batch.
config::Settings arithmetic_settings(const config::Experiment& experiment, const layers::Network& network);

// Those, and all else that decides which collectives a rank makes.
config::Settings job_settings(const config::Experiment& experiment, const layers::Network& network);

config::Settings data_settings(const data::Splits& data);

uint64_t checksum(const base::NamedTensors& tensors, uint64_t seed = 0);

}  // namespace convoy::parallel
