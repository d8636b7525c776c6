#pragma once

#include <functional>
#include <map>

#include "core/ir/graph.hpp"

namespace convoy::plan {

// By result.
using RepeatedOps = std::map<ir::ValueId, ir::Op>;

// Takes out each op that `repeats` accepts, and puts a copy of it just before each of its readers, with which a kernel
// can then fuse it. `repeats` is asked in order, and sees the ops taken out so far.
void repeat_before_readers(
    ir::Graph& graph, const std::function<bool(const ir::Op& op, const ir::Op& next, const RepeatedOps&)>& repeats);

}  // namespace convoy::plan
