#pragma once

#include <string>
#include <vector>

#include "core/plan/optimizer/optimizer_groups.hpp"
#include "core/plan/parameter_layout.hpp"
#include "core/runtime/device.hpp"

namespace convoy::plan {

// Where a model lies on several devices, the partial norms of the parts before and after this one.
struct OtherPartials {
  int32_t before = 0, after = 0;
};

// What an optimizer keeps on a device between steps. It belongs with the parameters, and outlives any plan.
struct OptimizerState {
  struct Slot {
    std::string name;
    std::vector<runtime::Buffer> buckets;  // f32, one for each bucket that is not frozen
  };

  // All zeros, with no group waiting. `model` has the parameters of all devices, in layer order.
  OptimizerState(const runtime::Device& device, const ParameterLayout& layout, const config::OptimizerSpec& optimizer,
                 std::span<const ir::Parameter> model, OtherPartials other_partials = {});

  // Sets the count of applied updates and the loss scale, and clears a stop. Waits for the queue.
  void restart_from(const runtime::Queue& queue, int32_t updates, const ir::LossScale& loss_scale = {}) const;
  // The float in `progress` that the next step's loss is multiplied by, in f16.
  runtime::Buffer loss_factor() const;
  // Makes the groups that start after this epoch wait. `missed_updates` is by group. Waits for the queue if any group
  // starts late.
  void enter_epoch(const runtime::Queue& queue, int epoch, std::span<const int32_t> missed_updates) const;

  config::OptimizerSpec spec;
  OtherPartials others;
  std::vector<int32_t> first_tiles;      // for each bucket that is not frozen, and then the end
  std::vector<TensorOptimizer> tensors;  // in the order of their tiles
  std::vector<ir::UpdateTile> host_tiles;
  std::vector<Slot> slots;
  runtime::Buffer tiles, partials, progress;  // see ir::UpdateBucket
  runtime::Buffer rules, norms;               // see ir::UpdateStep
  runtime::Buffer outcomes;                   // ir::outcome_slots of ir::StepOutcome
  uint64_t device_bytes = 0;

 private:
  void write_tables(const runtime::Queue& queue, int epoch, std::span<const int32_t> missed_updates) const;
};

// How many of OptimizerState::partials are this layout's own.
int32_t partial_count(const ParameterLayout& layout);

}  // namespace convoy::plan
