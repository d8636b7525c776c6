#pragma once

#include <vector>

#include "core/ir/graph.hpp"

namespace convoy::ir {

// What a value means to an op, so that a check can make one up and judge one.
enum class Content {
  activation,  // or its gradient
  saved,       // what an activation's gradient reads
  weight,
  scale,
  offset,  // a bias, a shift or a mean
  variance,
  moments,
  group_moments,
  sums,
  gradient,  // a parameter's, or a running statistic's update
  mask,
  choice,
  labels,
  totals,
};

struct Operand {
  ValueId id = no_value;
  bool written = false;
  Content content = Content::activation;
  int samples = 0;         // 0 if it is not laid out by sample
  int64_t per_sample = 0;  // elements; bits for a mask
};

// Without those that are no_value. An Exchange's value is listed as read and as written.
std::vector<Operand> operands_of(const Op& op);

// The same work on another number of samples. Custom ops are left as they are.
Graph with_samples(Graph graph, int samples);

}  // namespace convoy::ir
