#pragma once

#include "launcher/report/run_data.hpp"

namespace convoy::launcher {

// One HTML page with the runs overlaid. It has no script and refers to no other file.
std::string report_page(const std::vector<RunData>& runs);

// The page's first table, as text: a heading, and a row for each run.
std::vector<std::vector<std::string>> summary_rows(const std::vector<RunData>& runs);

}  // namespace convoy::launcher
