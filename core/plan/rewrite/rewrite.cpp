#include "core/plan/rewrite/rewrite.hpp"

#include <algorithm>

#include "core/plan/rewrite/attention.hpp"
#include "core/plan/rewrite/chains.hpp"
#include "core/plan/rewrite/folds.hpp"
#include "core/plan/rewrite/joins.hpp"
#include "core/plan/rewrite/shortcuts.hpp"

namespace convoy::plan {
namespace {

using namespace ir;

bool only_clamps(const Activate& op) { return op.function == Activation::relu || op.function == Activation::relu6; }

// The index of the gradient of the activation that wrote `y`, or the count of ops.
size_t find_gradient(const Graph& graph, ValueId y) {
  const auto saves_y = [&](const Op& op) {
    const auto* gradient = op.as<ActivateGradient>();
    return gradient != nullptr && gradient->saved == y && !gradient_needs_input(gradient->function);
  };
  return std::find_if(graph.ops.begin(), graph.ops.end(), saves_y) - graph.ops.begin();
}

// Swaps ops[at], a PoolGradient, with the ActivateGradient after it.
void swap_gradients(Graph& graph, size_t at, ValueId saved) {
  auto& pool = *graph.ops[at].as<PoolGradient>();
  auto& activate = *graph.ops[at + 1].as<ActivateGradient>();
  const ValueId dy = pool.dy, between = pool.dx, dx = activate.dx;
  graph.values[between].count = pool.shape.output.count();
  activate = {activate.function, pool.shape.output, dy, saved, between};
  pool.dy = between;
  pool.dx = dx;
  std::swap(graph.ops[at], graph.ops[at + 1]);
}

// The maximum commutes with a clamp. Where they pick different taps, the clamp passes no gradient anyway.
void pool_before_clamping(Graph& graph) {
  const std::vector<int> readers = count_readers(graph);
  for (size_t at = 0; at + 1 < graph.ops.size(); ++at) {
    auto* activate = graph.ops[at].as<Activate>();
    auto* pool = graph.ops[at + 1].as<Pool>();
    if (activate == nullptr || pool == nullptr || !only_clamps(*activate) || activate->mask != no_value ||
        pool->shape.kind != PoolKind::max || pool->x != activate->y) {
      continue;
    }
    const ValueId x = activate->x, between = activate->y, y = pool->y;
    const size_t gradient = find_gradient(graph, between);
    const bool trains = gradient < graph.ops.size();
    if (readers[between] != (trains ? 2 : 1)) continue;
    if (trains) {
      const auto* unpool = graph.ops[gradient - 1].as<PoolGradient>();
      if (unpool == nullptr || unpool->choice != pool->choice ||
          unpool->dx != graph.ops[gradient].as<ActivateGradient>()->dy || readers[unpool->dx] != 1) {
        continue;
      }
      swap_gradients(graph, gradient - 1, y);
    }
    graph.values[between].count = pool->shape.output.count();
    *activate = {activate->function, pool->shape.output, between, y};
    pool->x = x;
    pool->y = between;
    std::swap(graph.ops[at], graph.ops[at + 1]);
  }
}

// Only the values that a max pool chose get a gradient, so the sums of the batch norm before it need only those. The
// pool saves them, and the sums then join the kernel that makes the pool's incoming gradient.
void sum_before_unpooling(Graph& graph) {
  const std::vector<int> readers = count_readers(graph);
  for (size_t at = 0; at + 2 < graph.ops.size(); ++at) {
    const auto* unpool = graph.ops[at].as<PoolGradient>();
    auto* sums = graph.ops[at + 1].as<NormalizeSums>();
    // Of the two readers, the other is the NormalizeGradient.
    if (unpool == nullptr || sums == nullptr || unpool->choice == no_value || sums->dy != unpool->dx ||
        readers[unpool->dx] != 2) {
      continue;
    }
    const auto is_forward_pair = [&](const Op& first, const Op& second) {
      const auto* normalize = first.as<Normalize>();
      const auto* pool = second.as<Pool>();
      return normalize != nullptr && pool != nullptr && normalize->x == sums->x && pool->choice == unpool->choice;
    };
    const auto pair = std::adjacent_find(graph.ops.begin(), graph.ops.end(), is_forward_pair);
    if (pair == graph.ops.end()) continue;
    auto& pool = *pair[1].as<Pool>();
    pool.source = sums->x;
    pool.picked = graph.add({graph.storage_type, pool.shape.output.count()});
    sums->extent = pool.shape.output;
    sums->dy = unpool->dy;
    sums->x = pool.picked;
    // The unpooling moves behind the sums and any Exchange of them, next to the op that it fuses with.
    const auto place = graph.ops.begin() + static_cast<ptrdiff_t>(at);
    std::rotate(place, place + 1, place + (place[2].as<Exchange>() != nullptr ? 3 : 2));
  }
}

void keep_masks_as_bits(Graph& graph) {
  for (Op& op : graph.ops) {
    auto* activate = op.as<Activate>();
    if (activate == nullptr || !only_clamps(*activate) || activate->mask != no_value ||
        activate->extent.channels % 8 != 0) {
      continue;
    }
    const size_t at = find_gradient(graph, activate->y);
    if (at == graph.ops.size()) continue;
    auto& gradient = *graph.ops[at].as<ActivateGradient>();
    activate->mask = gradient.mask = graph.add({base::DType::u8, activate->extent.count() / 8});
    gradient.saved = no_value;
  }
}

}  // namespace

Graph rewrite(Graph graph, const backends::Target& target) {
  pool_before_clamping(graph);
  if (target.device.kind != runtime::DeviceKind::cpu) {
    sum_before_unpooling(graph);
    keep_masks_as_bits(graph);
    fold_training_norms(graph, [&](const ConvShape& shape) { return folding_pays(shape, graph.storage_type, target); });
    take_moments_by_part(graph);
    slice_before_adding(graph);
    join_in_convolutions(graph, target);
    keep_strided_gradients_dense(graph, target);
    normalize_shortcuts_late(graph);
    if (backends::uses_tensor_cores(target, graph.storage_type)) keep_log_sums(graph);
  }
  sum_after_multiplying(graph);
  scatter_together(graph);
  recompute_in_chains(graph, target.device);
  return graph;
}

}  // namespace convoy::plan
