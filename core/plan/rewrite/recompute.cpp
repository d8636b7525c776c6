#include "core/plan/rewrite/recompute.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace convoy::plan {
namespace {

using namespace ir;

// A temporary of the forward pass that grows with the batch. Others, such as a norm's moments, are always kept.
struct Life {
  size_t made = 0, last_forward_read = 0;
  bool saved = false;  // the backward pass reads it
  uint64_t bytes = 0;
};
using Lives = std::map<ValueId, Life>;
using Cuts = std::vector<size_t>;  // the first op of each block, and the end of the last

Lives lives_of(const Graph& graph) {
  Lives lives;
  for (size_t at = 0; at < graph.ops.size(); ++at) {
    const bool forward = at < graph.first_backward_op;
    for (const Operand& operand : operands_of(graph.ops[at])) {
      const Value& value = graph.values[operand.id];
      if (const auto life = lives.find(operand.id); life != lives.end()) {
        if (forward) life->second.last_forward_read = at;
        life->second.saved |= !forward;
      } else if (forward && operand.written && operand.samples > 0 && value.storage == Storage::temporary) {
        lives[operand.id] = {at, at, false, value.bytes()};
      }
    }
  }
  return lives;
}

size_t block_of(const Cuts& cuts, size_t op) { return std::ranges::upper_bound(cuts, op) - cuts.begin() - 1; }

bool is_kept(const Life& life, const Cuts& cuts) {
  const size_t block = block_of(cuts, life.made);
  return block + 2 == cuts.size() || block != block_of(cuts, life.last_forward_read);
}

// The most that activations take at once: what earlier blocks keep, and all that one block saves.
uint64_t peak_bytes(const Lives& lives, const Cuts& cuts) {
  std::vector<uint64_t> passed_on(cuts.size()), own(cuts.size());
  for (const auto& [id, life] : lives) {
    const size_t block = block_of(cuts, life.made);
    if (block != block_of(cuts, life.last_forward_read)) {
      passed_on[block] += life.bytes;
    } else if (life.saved) {
      own[block] += life.bytes;
    }
  }
  uint64_t kept = 0, peak = 0;
  for (size_t block = 0; block < cuts.size(); ++block) peak = std::max(peak, (kept += passed_on[block]) + own[block]);
  return peak;
}

// Tries ever smaller blocks. Each ends where the fewest bytes are alive, once it has saved half of its allowance.
Cuts cheapest_cuts(const Lives& lives, size_t ops) {
  std::vector<uint64_t> saved_before(ops + 1), alive_before(ops + 1);
  for (const auto& [id, life] : lives) {
    for (size_t at = life.made + 1; at <= ops; ++at) {
      saved_before[at] += life.saved ? life.bytes : 0;
      alive_before[at] += at <= life.last_forward_read ? life.bytes : 0;
    }
  }
  constexpr int most_blocks = 32;
  Cuts best{0, ops};
  for (int blocks = 2; blocks <= most_blocks; ++blocks) {
    const uint64_t allowance = saved_before[ops] / blocks;
    Cuts cuts{0};
    while (cuts.back() + 1 < ops && saved_before[ops] - saved_before[cuts.back()] > allowance) {
      const auto saved_by = [&](size_t end) { return saved_before[end] - saved_before[cuts.back()]; };
      size_t cut = cuts.back() + 1;
      for (size_t at = cut + 1; at < ops && saved_by(at) <= allowance; ++at) {
        if (2 * saved_by(cut) < allowance || alive_before[at] <= alive_before[cut]) cut = at;
      }
      cuts.push_back(cut);
    }
    cuts.push_back(ops);
    if (peak_bytes(lives, cuts) < peak_bytes(lives, best)) best = cuts;
  }
  return best;
}

class Recomputation {
 public:
  explicit Recomputation(Graph& graph)
      : graph_(graph), lives_(lives_of(graph)), cuts_(cheapest_cuts(lives_, graph.first_backward_op)) {}

  std::vector<Op> ops() {
    for (size_t at = 0; at < graph_.ops.size(); ++at) {
      if (at < graph_.first_backward_op) {
        ops_.push_back(graph_.ops[at]);
        continue;
      }
      for (const ValueId id : inputs_of(graph_.ops[at])) {
        if (is_dropped(id) && !copies_.contains(id)) repeat_block(block_of(cuts_, lives_.at(id).made));
      }
      append_reading_copies(graph_.ops[at]);
    }
    return std::move(ops_);
  }

 private:
  bool is_dropped(ValueId id) const { return lives_.contains(id) && !is_kept(lives_.at(id), cuts_); }

  Op& append_reading_copies(const Op& original) {
    Op& op = ops_.emplace_back(original);
    for (const Operand& operand : operands_of(op)) {
      if (!operand.written && is_dropped(operand.id)) op.set_operand(operand, copies_.at(operand.id));
    }
    return op;
  }

  // Only the ops that lead to a saved value.
  void repeat_block(size_t block) {
    std::set<size_t> needed;
    for (const auto& [id, life] : lives_) {
      if (life.saved && is_dropped(id) && block_of(cuts_, life.made) == block) needed.insert(life.made);
    }
    for (auto at = needed.rbegin(); at != needed.rend(); ++at) {
      for (const ValueId id : inputs_of(graph_.ops[*at])) {
        if (is_dropped(id)) needed.insert(lives_.at(id).made);
      }
    }
    for (const size_t at : needed) repeat(graph_.ops[at]);
  }

  // Every result goes to a new temporary, so that nothing is written twice, such as a running statistic's update.
  void repeat(const Op& original) {
    Op& op = append_reading_copies(original);
    for (const Operand& operand : operands_of(op)) {
      if (!operand.written) continue;
      const ValueId copy = graph_.add({graph_.values[operand.id].type, graph_.values[operand.id].count});
      copies_[operand.id] = copy;
      op.set_operand(operand, copy);
    }
  }

  Graph& graph_;
  const Lives lives_;
  const Cuts cuts_;
  std::map<ValueId, ValueId> copies_;
  std::vector<Op> ops_;
};

}  // namespace

void recompute_activations(Graph& graph) {
  if (graph.first_backward_op == 0 || graph.first_backward_op == graph.ops.size()) return;
  graph.ops = Recomputation(graph).ops();
}

}  // namespace convoy::plan
