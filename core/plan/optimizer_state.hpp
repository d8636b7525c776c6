#pragma once

#include <string>
#include <vector>

#include "core/config/experiment.hpp"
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

  // All zeros.
  OptimizerState(const runtime::Device& device, const ParameterLayout& layout, const config::OptimizerSpec& optimizer,
                 OtherPartials other_partials = {});

  // Sets the count of applied updates and clears a stop. Waits for the queue.
  void restart_from(const runtime::Queue& queue, int32_t updates) const;

  config::OptimizerSpec spec;
  OtherPartials others;
  std::vector<int32_t> first_tiles;  // for each bucket that is not frozen, and then the end
  std::vector<Slot> slots;
  runtime::Buffer tiles, partials, progress;  // see ir::UpdateBucket
  runtime::Buffer outcomes;                   // ir::outcome_slots of ir::StepOutcome
  uint64_t device_bytes = 0;
};

// How many of OptimizerState::partials are this layout's own.
int32_t partial_count(const ParameterLayout& layout);

}  // namespace convoy::plan
