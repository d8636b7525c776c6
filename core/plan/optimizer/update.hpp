#pragma once

#include "core/plan/executable.hpp"
#include "core/plan/optimizer/optimizer_state.hpp"

namespace convoy::plan {

// An update's two segments. Clipping and the non-finite gate follow all partial norms, so where a model lies on
// several devices, the caller copies in the others' parts between the two.
enum UpdateSegment : size_t { measure_segment, apply_segment };

struct UpdateOptions {
  config::OnNonFinite on_non_finite = config::OnNonFinite::stop;
  const DeviceParameters* average = nullptr;  // moves toward the weights by 1 - average_decay
  double average_decay = 0;
  base::DType product_type = base::DType::f32;  // of Muon's products
  PlanOptions plan;
};

// Plans the optimizer's step on the allreduced gradients. `step_state` holds an ir::StepState.
Executable compile_update(const runtime::Device& device, const DeviceParameters& parameters,
                          const OptimizerState& optimizer, const runtime::Buffer& step_state,
                          const UpdateOptions& options);

// About the memory that such a plan takes for itself. Needs no device.
uint64_t update_bytes(std::span<const ir::Parameter> parameters, const config::OptimizerSpec& optimizer);

}  // namespace convoy::plan
