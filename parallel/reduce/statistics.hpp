#pragma once

#include "core/ir/ops/batch_norm.hpp"
#include "core/runtime/device.hpp"
#include "parallel/comm/communicator.hpp"

namespace convoy::parallel {

// Merges arrays of `count` values that lie back to back, in their order and in double precision.
std::vector<float> merge_statistics(ir::Exchange::Merge merge, std::span<const float> all, size_t count);

struct PausedPlan {
  runtime::Queue queue;
  runtime::Buffer value;
};

// Collective. Leaves the merged statistics of all the job's replicas with each of this rank's.
void exchange_statistics(ir::Exchange::Merge merge, size_t count, const std::vector<PausedPlan>& replicas,
                         Communicator& communicator);

}  // namespace convoy::parallel
