#pragma once

#include "core/data/sources/file_list.hpp"

namespace convoy::data {

struct CsvOptions {
  ImageFit fit;
  config::ArrayLayout layout = config::ArrayLayout::automatic;
  config::ColumnsSpec columns;
  std::string root;  // what the names of images are relative to; empty: their table's folder
  LabelOptions labels;
};

// Each row has a label, and either an image's name or its pixels. Those are in C, H, W order unless `layout` is nhwc.
LabelledImages parse_csv(const std::vector<FileBytes>& files, const CsvOptions& options);

}  // namespace convoy::data
