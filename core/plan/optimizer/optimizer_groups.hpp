#pragma once

#include <map>
#include <span>

#include "core/config/optimizer.hpp"
#include "core/ir/graph.hpp"
#include "core/ir/ops/update.hpp"

namespace convoy::plan {

// What the optimizer's groups and its layer decay come to for one tensor.
struct TensorOptimizer {
  ir::UpdateRule rule;  // with no tiles yet
  float weight_decay = 0;
  int ns_steps = 0;
  std::optional<size_t> group;
};

using TensorOptimizers = std::map<std::string, TensorOptimizer>;

// `parameters` are the whole model's, in layer order.
TensorOptimizers tensor_optimizers(const config::OptimizerSpec& optimizer, std::span<const ir::Parameter> parameters);

// Whether one plain rule serves every tensor.
bool is_uniform(const config::OptimizerSpec& optimizer);

}  // namespace convoy::plan
