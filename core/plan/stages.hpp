#pragma once

// How PlanOptions set up the stages of planning: rewrite, select, place, and cut into segments.

#include "core/plan/executable.hpp"
#include "core/plan/selection.hpp"

namespace convoy::plan {

backends::Target target_of(const runtime::Abilities& device, const PlanOptions& options);
ir::Graph rewritten(const ir::Graph& graph, const backends::Target& target, const PlanOptions& options);
SelectionRules rules_of(const backends::Target& target, const PlanOptions& options);

struct Segments {
  std::vector<Segment> segments;
  // Segment i has the choices from starts[i] up to starts[i + 1]. Those before starts[0] prepare.
  std::vector<size_t> starts;
};

// Cuts after each Exchange, after the forward pass, and wherever a bucket's gradients are all written. Buckets finish
// in their order. There is always at least one segment.
Segments cut_into_segments(const ir::Graph& graph, const Selection& selection, const ParameterLayout& layout);

}  // namespace convoy::plan
