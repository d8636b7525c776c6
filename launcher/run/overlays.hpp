#pragma once

#include "core/data/dataset.hpp"
#include "parallel/step/reports.hpp"

namespace convoy::launcher {

// A PNG with a row for each example: its image, then that under its mask, then under the model's.
std::string overlay_sheet(const data::Dataset& dataset, const std::vector<parallel::MaskExample>& examples);

}  // namespace convoy::launcher
