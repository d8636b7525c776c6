#pragma once

#include "core/plan/executable.hpp"
#include "core/plan/optimizer_state.hpp"

namespace convoy::plan {

// An update's two segments. Clipping and the non-finite gate follow all partial norms, so where a model lies on
// several devices, the caller copies in the others' parts between the two.
enum UpdateSegment : size_t { measure_segment, apply_segment };

// Plans the optimizer's step on the allreduced gradients. `step_state` holds an ir::StepState.
Executable compile_update(const runtime::Device& device, const DeviceParameters& parameters,
                          const OptimizerState& optimizer, const runtime::Buffer& step_state,
                          config::OnNonFinite on_non_finite);

}  // namespace convoy::plan
