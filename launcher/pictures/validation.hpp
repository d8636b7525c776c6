#pragma once

// PNGs of what a model made of validation samples. `range` is as for draw_sheet.

#include "core/data/checks.hpp"
#include "parallel/step/reports.hpp"

namespace convoy::launcher {

// A row for each example: its image, then that under its mask, then under the model's.
std::string overlay_sheet(const data::Dataset& dataset, data::PixelRange range,
                          const std::vector<parallel::MaskExample>& examples);

// The few wrongly classified samples with the highest losses, the worst first.
std::vector<parallel::SampleScore> worst_mistakes(const parallel::Evaluation& evaluation);

// Each image over its label, the model's answer and the end of its name.
std::string mistake_sheet(const data::Dataset& dataset, data::PixelRange range,
                          const std::vector<parallel::SampleScore>& mistakes);

}  // namespace convoy::launcher
