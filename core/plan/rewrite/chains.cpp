#include "core/plan/rewrite/chains.hpp"

#include <algorithm>
#include <map>

#include "core/backends/broadcasts.hpp"
#include "core/backends/streaming/chain.hpp"
#include "core/ir/ops/attention.hpp"
#include "core/ir/ops/multiply.hpp"
#include "core/plan/rewrite/repeats.hpp"

namespace convoy::plan {
namespace {

using namespace ir;
using backends::streaming::link_of, backends::streaming::suits_chain;

// A function with a kink is left out: a value found again may round to the kink's other side.
bool is_smooth_gate(const Op& op, ValueId x) {
  const auto* activate = op.as<Activate>();
  return activate != nullptr && activate->x == x &&
         (activate->function == Activation::silu || activate->function == Activation::gelu);
}

// By value.
std::vector<int> count_fusing_readers(const Graph& graph, const runtime::Abilities& device) {
  std::vector<int> readers(graph.values.size());
  for (const Op& op : graph.ops) {
    const auto link = suits_chain(op, device) ? link_of(op) : std::nullopt;
    const bool attends = device.has_tensor_cores() && (op.as<Attend>() || op.as<AttendGradient>());
    for (const ValueId id : inputs_of(op)) readers[id] += attends || (link && link->viewed != id) ? 1 : 0;
  }
  return readers;
}

template <typename Kind>
bool is_repeated(const RepeatedOps& repeated, ValueId id) {
  return repeated.contains(id) && repeated.at(id).as<Kind>() != nullptr;
}

// Whether it reads no more memory than it writes.
bool is_cheap(const Op& op, const Op& next, const RepeatedOps& repeated, const std::vector<int>& readers) {
  if (const auto* gather = op.as<Gather>()) return backends::broadcast_channels(gather->shape) > 0;
  if (const auto* join = op.as<JoinChannels>()) return next.as<Attend>() && next.as<Attend>()->qkv == join->whole;
  if (const auto* norm = op.as<Normalize>()) return is_smooth_gate(next, norm->y);
  if (const auto* gate = op.as<Activate>())
    return is_repeated<Normalize>(repeated, gate->x) && is_smooth_gate(op, gate->x);
  const auto* product = op.as<Multiply>();
  return product != nullptr && readers[product->y] == 1 &&
         (is_repeated<Gather>(repeated, product->a) || is_repeated<Gather>(repeated, product->b));
}

}  // namespace

void sum_after_multiplying(Graph& graph) {
  const auto backward = graph.ops.begin() + static_cast<ptrdiff_t>(graph.first_backward_op);
  for (auto op = backward; op != graph.ops.end(); ++op) {
    const auto* sum = op->as<Scatter>();
    if (sum == nullptr || backends::broadcast_channels(sum->shape) == 0) continue;
    const auto product = std::find_if(
        backward, op, [&](const Op& other) { return other.as<Multiply>() && other.as<Multiply>()->y == sum->y; });
    if (product != op) std::rotate(product + 1, op, op + 1);
  }
}

void scatter_together(Graph& graph) {
  const std::vector<int> readers = count_readers(graph);
  std::map<ValueId, ptrdiff_t> lengths;  // of the run of Scatters and Adds that ends in a value
  const auto end_of_run = [&](ValueId value, auto before) {
    return std::find_if(graph.ops.begin(), before, [&](const Op& op) { return outputs_of(op) == std::vector{value}; }) +
           1;
  };
  for (auto op = graph.ops.begin() + static_cast<ptrdiff_t>(graph.first_backward_op); op != graph.ops.end(); ++op) {
    const auto* scatter = op->as<Scatter>();
    const bool spreads =
        scatter != nullptr && !scatter->shape.shared && backends::broadcast_channels(scatter->shape) == 0;
    if (spreads && readers[scatter->x] == 1) lengths[scatter->x] = 1;
    const auto* add = op->as<Add>();
    if (add == nullptr || !lengths.contains(add->a) || !lengths.contains(add->b)) continue;
    for (const ValueId term : {add->a, add->b})
      std::rotate(end_of_run(term, op) - lengths[term], end_of_run(term, op), op);
    if (readers[add->y] == 1) lengths[add->y] = lengths[add->a] + lengths[add->b] + 1;
  }
}

void recompute_in_chains(Graph& graph, const runtime::Abilities& device) {
  const std::vector<int> readers = count_readers(graph), fusing_readers = count_fusing_readers(graph, device);
  repeat_before_readers(graph, [&](const Op& op, const Op& next, const RepeatedOps& repeated) {
    if (!is_cheap(op, next, repeated, readers)) return false;
    const ValueId y = outputs_of(op).front();
    return readers[y] > 0 && fusing_readers[y] == readers[y];
  });
}

}  // namespace convoy::plan
