#pragma once

// The forward ops in textbook form, in double precision on the host. Nothing here is shared with a kernel.

#include "core/plan/tools/harness.hpp"

namespace convoy::testing {

using plan::HostValues;

// Reads the op's inputs in `values` and adds its outputs. False for an op that is a gradient,
// which central differences check instead.
bool run_on_host(const ir::Op& op, const ir::StepState& state, HostValues& values);

}  // namespace convoy::testing
