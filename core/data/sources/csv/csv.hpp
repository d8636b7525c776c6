#pragma once

#include "core/data/sources/file_list.hpp"

namespace convoy::data {

// Each row has a label, and either an image's path, relative to its file's folder, or an image's pixels. Those are in
// C, H, W order unless `layout` is nhwc.
LabelledImages parse_csv(const std::vector<FileBytes>& files, const ImageFit& fit, config::ArrayLayout layout,
                         const OpenOptions& options);

}  // namespace convoy::data
