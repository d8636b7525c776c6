#pragma once

// The forms in which `convoy eval` shows its results. `names` are the classes', and may be empty.

#include <span>
#include <string>
#include <vector>

#include "core/data/dataset.hpp"
#include "parallel/step/reports.hpp"

namespace convoy::launcher {

std::string evaluation_as_text(const parallel::Evaluation& evaluation, const std::vector<std::string>& names);
std::string evaluation_as_json(const parallel::Evaluation& evaluation, const std::vector<std::string>& names);

// A row for each sample. `outputs` holds the model's values for all of `samples` where rows list them, or is empty.
std::string samples_as_csv(const parallel::Evaluation& evaluation, const std::vector<std::string>& names,
                           const data::Dataset& samples, std::span<const float> outputs);

}  // namespace convoy::launcher
