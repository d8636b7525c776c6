#pragma once

#include "core/data/sources/file_list.hpp"

namespace convoy::data {

struct ShardSample {
  std::string name, label;
  uint64_t offset = 0, size = 0;  // the image's
};

// The WebDataset layout: KEY.jpg or KEY.png, and KEY.cls with its class as text. Other members are passed over.
std::vector<ShardSample> parse_shard(const FileBytes& tar);

Listing list_shards(const std::vector<std::string>& paths, const OpenOptions& options);

}  // namespace convoy::data
