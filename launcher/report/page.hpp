#pragma once

#include "launcher/report/run_data.hpp"

namespace convoy::launcher {

// One HTML page with the runs overlaid. It has no script and refers to no other file.
std::string report_page(const std::vector<RunData>& runs);

}  // namespace convoy::launcher
