#pragma once

#include <array>
#include <optional>

#include "core/ir/step_state.hpp"
#include "core/plan/optimizer/optimizer_state.hpp"
#include "parallel/replica/stages.hpp"
#include "parallel/setup/job_context.hpp"

namespace convoy::parallel {

// One device's part of a replica.
struct Stage {
  runtime::Device device;
  runtime::Queue queue;
  plan::DeviceParameters parameters;
  std::optional<plan::OptimizerState> optimizer;  // none until the model trains
  std::optional<plan::DeviceParameters> average;  // under train.ema

  // What is validated and saved.
  const plan::DeviceParameters& model() const { return average ? *average : parameters; }
};

using Replica = std::vector<Stage>;

// Under train.ema, the weights that are being trained count as this slot of the optimizer's state.
inline constexpr const char* unaveraged_slot = "unaveraged";

// This rank's copies of the model.
struct Replicas {
  // Throws base::InputError if the parameters alone do not fit.
  Replicas(JobContext& job, config::Precision precision, const base::NamedTensors& weights);

  void upload(const base::NamedTensors& weights) const;   // any average starts there too
  base::NamedTensors weights() const;                     // Stage::model's
  base::NamedTensors gradients(float loss_factor) const;  // of what is trained, divided by the factor
  std::array<float, ir::total_count> totals() const;      // that were summed with those
  float loss_factor() const;                              // until the next update; 1 unless in fp16

  // Clears the gradients and allocates the optimizer's state, unless that is done.
  void start_optimizer(const config::OptimizerSpec& spec);
  bool has_optimizer() const { return all.front().front().optimizer.has_value(); }
  // What Snapshot::optimizer_state gave, on any layout. What it lacks is zero.
  void upload_optimizer(const base::NamedTensors& state) const;
  // Sets the count of applied updates and the loss scale, and clears a stop for a non-finite loss.
  void restart_optimizer(int32_t updates, const ir::LossScale& loss_scale) const;
  void enter_epoch(int epoch, std::span<const int32_t> missed_updates) const;  // as plan::OptimizerState's

  // Waits until the devices are done with all host memory. A failed device is done with it, so nothing is thrown.
  void settle() const noexcept;

  const config::Precision precision;
  const bool profiled;
  std::vector<ir::Parameter> parameters;  // of all stages
  StageCuts cuts;
  bool has_batch_statistics = false;
  std::vector<Replica> all;
};

// The room for one stage's partial norms where several stages swap them. It keeps each part aligned.
int32_t shared_partials(const plan::ParameterLayout& layout);

bool needs_profiling(const config::Experiment& experiment);

void settle(const runtime::Queue& queue) noexcept;

}  // namespace convoy::parallel
