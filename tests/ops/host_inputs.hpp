#pragma once

#include "core/plan/tools/harness.hpp"
#include "tests/support/device.hpp"

namespace convoy::testing {

ir::StepState state_with_live(int live);

// Seeded values for all that a graph reads and does not write, exact in their types. Samples past `live` hold NaN.
plan::HostValues random_inputs(const ir::Graph& graph, int live);

// Runs a graph by the plain kernels, and returns every value that it writes.
plan::HostValues run_plain(ir::Graph graph, const plan::HostValues& inputs, const ir::StepState& state,
                           const runtime::Device& device = test_device());

// The types that the test device can store.
std::vector<base::DType> storage_types();

}  // namespace convoy::testing
