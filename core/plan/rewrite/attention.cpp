#include "core/plan/rewrite/attention.hpp"

#include <map>

#include "core/ir/ops/attention.hpp"

namespace convoy::plan {

void keep_log_sums(ir::Graph& graph, int least_tokens) {
  std::map<std::tuple<ir::ValueId, int, double>, ir::Attend*> forward;
  for (ir::Op& op : graph.ops) {
    if (auto* attend = op.as<ir::Attend>(); attend != nullptr && attend->extent.width >= least_tokens)
      forward[{attend->qkv, attend->heads, attend->scale}] = attend;
    auto* gradient = op.as<ir::AttendGradient>();
    if (gradient == nullptr) continue;
    const auto found = forward.find({gradient->qkv, gradient->heads, gradient->scale});
    if (found == forward.end() || found->second->extent != gradient->extent) continue;
    ir::Attend& attend = *found->second;
    if (attend.log_sums == ir::no_value)
      attend.log_sums = graph.add({graph.real_type(), attend.extent.rows() * attend.heads});
    gradient->y = attend.y;
    gradient->log_sums = attend.log_sums;
  }
}

}  // namespace convoy::plan
