#pragma once

#include "core/data/sources/labels/labels.hpp"

namespace convoy::data {

// Reads one split in the spec's format. `split` is one of the spec's own. `known_names` are as in LabelOptions.
LabelledImages read_split(const config::DataSpec& spec, const config::SplitSpec& split, const OpenOptions& options,
                          const std::vector<std::string>& known_names);

// data.shape, for the formats that cannot do without.
base::ImageShape required_shape(const config::DataSpec& spec);

}  // namespace convoy::data
