#pragma once

#include "core/plan/stages.hpp"

namespace convoy::plan {

// A selection whose programs all build on the device. A variant that does not is left out, with a notice.
Selection select_vetted(ops::Sites& sites, const runtime::Device& device, const PlanOptions& options);

}  // namespace convoy::plan
