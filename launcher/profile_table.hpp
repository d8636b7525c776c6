#pragma once

#include "core/plan/tools/profile.hpp"
#include "launcher/json.hpp"

namespace convoy::launcher {

// A row for each launch, then the sums by kernel.
std::string format_profile(const plan::Profile& profile);

Json profile_as_json(const plan::Profile& profile);

}  // namespace convoy::launcher
