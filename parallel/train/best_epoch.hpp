#pragma once

#include "parallel/checkpoint/checkpoint.hpp"
#include "parallel/train/reports.hpp"

namespace convoy::parallel {

// The better monitored figure wins, and between equals the lower loss. False also if the epoch lacks that figure.
bool note_if_best(RunProgress& progress, const EpochReport& report, config::Monitor monitor);

}  // namespace convoy::parallel
