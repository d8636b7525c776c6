#pragma once

#include "core/layers/network.hpp"
#include "core/plan/executable.hpp"
#include "parallel/comm/watchdog.hpp"
#include "parallel/setup/timeline.hpp"
#include "parallel/setup/topology.hpp"

namespace convoy::parallel {

// How the job's gradients travel. `name` is empty until that is settled, and for a job of one replica.
struct TransportChoice {
  std::string name;
  std::string reason;      // under auto: why the others were passed over
  std::string began_with;  // in a resumed run: the transport that its checkpoint names
};

// What every part of a Trainer reads.
struct JobContext {
  // Collective. Checks that the ranks agree, and opens this rank's devices.
  JobContext(config::Experiment experiment, layers::Network network, std::shared_ptr<Communicator> communicator,
             base::Log log);

  // Throws base::InputError for settings that do not go together, or not with these devices.
  void require_consistent(const config::TrainSpec& train) const;
  config::Precision settle_precision() const;
  int settle_micro_batch(int batch_size) const;

  layers::GraphOptions graph_options(int samples, config::Precision precision) const;
  plan::PlanOptions plan_options();
  bool merges_statistics() const { return experiment.parallel.sync_batch_norm && topology.replicas() > 1; }

  Watchdog::Watch watch_building();
  Watchdog::Watch watch(const char* activity);
  // Runs work whose failure would leave the other ranks waiting in a collective, and calls that wait off if it fails.
  template <typename Work>
  auto in_step_with_others(const Work& work) {
    try {
      return work();
    } catch (const std::exception& error) {
      communicator->abandon(name_rank(communicator->rank()) + ": " + error.what());
      throw;
    } catch (...) {
      communicator->abandon(name_rank(communicator->rank()) + ": a callback or dataset threw");
      throw;
    }
  }

  config::Experiment experiment;
  const layers::Network network;
  const std::shared_ptr<Communicator> communicator;
  const base::Log log;
  const base::Log job_log;  // for what holds on all ranks, and so is said by one
  Topology topology;
  TransportChoice transport;
  Watchdog watchdog;
  Timeline timeline;
};

}  // namespace convoy::parallel
