#pragma once

#include "core/data/dataset.hpp"

namespace convoy::data {

// Seeded, and stratified by class. Throws base::InputError if it leaves nothing for validation.
Splits split_by_sample(const std::shared_ptr<const Dataset>& whole, double share, uint64_t seed);

// The same, but samples that are one file, through links or repeated rows, stay on one side.
Splits split_by_file(const std::shared_ptr<const Dataset>& whole, double share, const OpenOptions& options);

}  // namespace convoy::data
