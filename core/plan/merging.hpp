#pragma once

// A small model's step waits for the host, which takes longer over a launch than the device does. Jobs that pack
// weights can run early, and jobs that finish a parameter's gradient can run late, so several of a kind share a launch.

#include "core/plan/parameter_layout.hpp"
#include "core/plan/selection.hpp"

namespace convoy::plan {

// Comes after plan_overlaps. It changes no result, and delays no bucket. Scratch that must outlive its recipe
// becomes a temporary of `graph`.
void merge_jobs(ir::Graph& graph, const ParameterLayout& layout, Selection& selection);

}  // namespace convoy::plan
