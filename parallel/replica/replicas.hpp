#pragma once

#include "parallel/replica/stages.hpp"
#include "parallel/setup/job_context.hpp"

namespace convoy::parallel {

// One device's part of a replica.
struct Stage {
  runtime::Device device;
  runtime::Queue queue;
  plan::DeviceParameters parameters;
};

using Replica = std::vector<Stage>;

// This rank's copies of the model.
struct Replicas {
  // Throws base::InputError if the parameters alone do not fit.
  Replicas(JobContext& job, config::Precision precision, const base::NamedTensors& weights);

  void upload(const base::NamedTensors& weights) const;
  base::NamedTensors weights() const;
  base::NamedTensors gradients() const;  // of what is trained

  // Waits until the devices are done with all host memory. A failed device is done with it, so nothing is thrown.
  void settle() const noexcept;

  const config::Precision precision;
  const bool profiled;
  StageCuts cuts;
  bool has_batch_statistics = false;
  std::vector<Replica> all;
};

bool needs_profiling(const config::Experiment& experiment);

void settle(const runtime::Queue& queue) noexcept;

}  // namespace convoy::parallel
