#pragma once

#include "core/plan/stages.hpp"

namespace convoy::plan {

// A selection whose programs all build on the device, and whose variants have each matched the reference kernels there.
// One that must win a race has also beaten the standard kernels there. A variant that fails is left out, with a notice.
Selection select_vetted(const backends::Sites& sites, const runtime::Device& device, const PlanOptions& options);

}  // namespace convoy::plan
