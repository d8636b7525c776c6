#pragma once

#include "core/data/sources/file_list.hpp"

namespace convoy::data {

struct ShardSample {
  std::string name;
  std::vector<std::string> labels;  // one for each of `columns.label`, or the one in KEY.cls
  uint64_t offset = 0, size = 0;    // the image's
};

// The WebDataset layout: an image KEY.jpg or KEY.rgb.jpg, and its label in KEY.cls, or in the fields of KEY.json that
// `columns` names. Other members are passed over.
std::vector<ShardSample> parse_shard(const FileBytes& tar, const config::ColumnsSpec& columns);

Listing list_shards(const std::vector<std::string>& paths, const config::ColumnsSpec& columns,
                    const LabelOptions& options);

}  // namespace convoy::data
