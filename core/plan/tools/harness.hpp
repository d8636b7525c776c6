#pragma once

#include <map>

#include "core/ir/step_state.hpp"
#include "core/plan/executable.hpp"

namespace convoy::plan {

// Elements in the device's order. A double holds any element type exactly.
using HostValues = std::map<ir::ValueId, std::vector<double>>;

// Runs a hand-made graph once, `prepare` included. Every value that no op writes must be among the inputs, but for the
// state, which is added if the graph has none. Returns each written value that is not temporary or that no op reads.
// Results start with all bits set, so a float that was never stored reads as NaN.
HostValues run_graph(const runtime::Device& device, ir::Graph graph, const HostValues& inputs,
                     const ir::StepState& state, const PlanOptions& options = {});

// As the three i32 that each takes.
std::vector<double> label_values(const std::vector<ir::Label>& labels);

}  // namespace convoy::plan
