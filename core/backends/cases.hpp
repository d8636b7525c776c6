#pragma once

// The one table of op cases, for the self-test and the tests: single ops on awkward shapes, and the runs of ops that
// variants fuse.

#include <functional>
#include <string>
#include <vector>

#include "core/backends/variant.hpp"

namespace convoy::backends {

// A case's graph has no parameters. Its inputs (the values that no op writes), its results and its state are
// Storage::kept, and what only passes from op to op is temporary.
struct OpCase {
  std::string name;
  std::function<Graph(base::DType storage_type)> graph;
};

const std::vector<OpCase>& op_cases();

}  // namespace convoy::backends
