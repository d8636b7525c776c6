#pragma once

#include <map>
#include <vector>

#include "core/ir/graph.hpp"

namespace convoy::plan {

// Where each parameter lies in the flat masters, gradients and optimizer state, which all share one layout.
// A bucket has buffers of its own. Buckets are in the order that backward finishes them, with frozen ones last.
// Gaps between parameters hold zeros. Offsets and counts are in elements.
struct ParameterLayout {
  struct Place {
    int bucket = 0;
    int64_t offset = 0;
  };
  struct Bucket {
    int64_t count = 0;
    bool frozen = false;  // it has no gradients
  };

  int64_t alignment = 256;  // of every offset and count
  std::vector<ir::Parameter> parameters;
  std::vector<Place> places;  // by parameter; a running statistic has room for one more element
  std::vector<Bucket> buckets;
  Place totals;  // at the end of the last bucket that is not frozen
};

struct LayoutLimits {
  uint64_t bucket_bytes = 1 << 30;  // passed only by a bucket's last parameter, where those before it are few
  uint64_t alignment_bytes = 512;   // the largest sub_buffer_alignment in the job
  uint64_t max_allocation = UINT64_MAX;
};

// From a training graph; an inference graph gives frozen buckets only.
ParameterLayout lay_out_parameters(const ir::Graph& graph, const LayoutLimits& limits);

// The gradients that one op writes and no other touches, so that they may be written late, each with its bucket. A
// layout with no buckets counts as one.
std::map<ir::ValueId, int> final_gradients(const ir::Graph& graph, const ParameterLayout& layout);

}  // namespace convoy::plan
