#pragma once

#include "core/data/sources/file_list.hpp"

namespace convoy::data {

// A folder of images and one of their masks, paired by their paths less the extensions.
LabelledImages read_mask_folders(const config::DataSpec& spec, const config::SplitSpec& split, const ImageFit& fit,
                                 const OpenOptions& options);

}  // namespace convoy::data
