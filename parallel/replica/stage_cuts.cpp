#include "parallel/replica/stage_cuts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <span>

#include "core/plan/executable.hpp"

namespace convoy::parallel {
namespace {

// A parameter comes with its gradient, a sum of those, and the optimizer's state.
constexpr uint64_t bytes_for_each_weight = 4 * sizeof(float);

// A place before a convolution where a stage may start, and the ops since the last one.
struct Gap {
  size_t op = 0;
  uint64_t crossing_bytes = 0, held_bytes = 0, largest_bytes = 0;
};

// Whether the layers of the forward ops before this one all precede those of the rest.
bool divides_layers(const ir::Graph& graph, size_t op) {
  const auto ops = std::span(graph.ops).first(graph.first_backward_op);
  const int layer = ops[op].layer_index;
  return op > 0 && std::ranges::all_of(ops.first(op), [&](const ir::Op& x) { return x.layer_index < layer; }) &&
         std::ranges::all_of(ops.subspan(op), [&](const ir::Op& x) { return x.layer_index >= layer; });
}

// Starts with the beginning and ends with the end.
std::vector<Gap> find_gaps(const ir::Graph& graph, bool across_skips) {
  std::vector<size_t> last_forward_reader(graph.values.size());
  std::vector<bool> is_saved(graph.values.size());
  for (size_t i = 0; i < graph.ops.size(); ++i) {
    for (const ir::ValueId value : inputs_of(graph.ops[i])) {
      if (i < graph.first_backward_op) last_forward_reader[value] = i;
      is_saved[value] = i >= graph.first_backward_op;
    }
  }
  std::vector<Gap> gaps{{.crossing_bytes = graph.values[graph.images].bytes()}, {}};
  std::set<ir::ValueId> live{graph.images};
  for (size_t i = 0; i < graph.first_backward_op; ++i) {
    const ir::Op& op = graph.ops[i];
    std::erase_if(live, [&](ir::ValueId value) { return last_forward_reader[value] < i; });
    if ((across_skips || live.size() == 1) && op.as<ir::Convolve>() != nullptr && divides_layers(graph, i)) {
      for (const ir::ValueId value : live) gaps.back().crossing_bytes += graph.values[value].bytes();
      gaps.emplace_back();
    }
    Gap& gap = gaps.back();
    gap.op = i + 1;
    for (const ir::ValueId value : inputs_of(op)) {
      if (graph.values[value].parameter >= 0) gap.held_bytes += bytes_for_each_weight * graph.values[value].count;
    }
    for (const ir::ValueId value : outputs_of(op)) {
      live.insert(value);
      gap.largest_bytes = std::max<uint64_t>(gap.largest_bytes, graph.values[value].bytes());
      if (is_saved[value]) gap.held_bytes += graph.values[value].bytes();
    }
  }
  return gaps;
}

// An estimate: what backward needs, the gradient of the largest tensor, and the mailboxes at both ends.
double stage_bytes(const std::vector<Gap>& gaps, size_t first, size_t end) {
  uint64_t held = 0, largest = 0;
  for (size_t i = first + 1; i <= end; ++i) {
    held += gaps[i].held_bytes;
    largest = std::max(largest, gaps[i].largest_bytes);
  }
  return static_cast<double>(held + largest + 3 * gaps[first].crossing_bytes + 2 * gaps[end].crossing_bytes);
}

// The gaps at which the largest stage is smallest by that estimate.
std::vector<size_t> best_gaps(const std::vector<Gap>& gaps, int stages) {
  struct Best {
    double largest = 1e300;
    std::vector<size_t> cuts;
  };
  std::vector<Best> up_to(gaps.size());
  for (size_t end = 1; end < gaps.size(); ++end) up_to[end].largest = stage_bytes(gaps, 0, end);
  for (int stage = 1; stage < stages; ++stage) {
    std::vector<Best> next(gaps.size());
    for (size_t end = 1; end < gaps.size(); ++end) {
      for (size_t cut = 1; cut < end; ++cut) {
        const double largest = std::max(up_to[cut].largest, stage_bytes(gaps, cut, end));
        if (largest >= next[end].largest) continue;
        next[end] = {largest, up_to[cut].cuts};
        next[end].cuts.push_back(cut);
      }
    }
    up_to = std::move(next);
  }
  return up_to.back().cuts;
}

StageCuts cut_at(const ir::Graph& graph, const std::vector<Gap>& gaps, const std::vector<size_t>& chosen) {
  StageCuts cuts{static_cast<int>(chosen.size()) + 1};
  for (const size_t gap : chosen) cuts.first_layers.push_back(graph.ops[gaps[gap].op].layer_index);
  return cuts;
}

StageCuts best_cuts(const ir::Graph& training, const std::vector<Gap>& gaps, int stages) {
  // The estimate knows nothing of fusion and reuse, so the planner has the last word on the neighbouring gaps.
  std::vector<size_t> chosen = best_gaps(gaps, stages);
  uint64_t least = fullest_stage_bytes(training, cut_at(training, gaps, chosen));
  const auto try_moving = [&](size_t cut, int by) {
    std::vector<size_t> moved = chosen;
    const size_t gap = moved[cut] += by;
    if (gap == 0 || gap + 1 == gaps.size() || std::count(chosen.begin(), chosen.end(), gap) > 0) return false;
    const uint64_t bytes = fullest_stage_bytes(training, cut_at(training, gaps, moved));
    if (bytes >= least) return false;
    least = bytes;
    chosen = moved;
    return true;
  };
  for (size_t cut = 0; cut < chosen.size(); ++cut) {
    while (try_moving(cut, 1) || try_moving(cut, -1)) {
    }
  }
  return cut_at(training, gaps, chosen);
}

}  // namespace

uint64_t fullest_stage_bytes(const ir::Graph& training, const StageCuts& cuts) {
  const StagedGraph staged = split_graph(training, cuts);
  const runtime::Abilities device{.max_allocation = uint64_t{1} << 40};
  uint64_t fullest = 0;
  for (int stage = 0; stage < cuts.stages; ++stage) {
    const ir::Graph& graph = staged.graphs[stage];
    uint64_t bytes = plan::planned_bytes(graph, device, {.deterministic = true}) + mailbox_bytes(staged, stage);
    for (const ir::Parameter& parameter : graph.parameters) bytes += bytes_for_each_weight * parameter.count();
    fullest = std::max(fullest, bytes);
  }
  return fullest;
}

StageCuts choose_cuts(const ir::Graph& training, int stages) {
  if (stages == 1) return {};
  const std::vector<Gap> all = find_gaps(training, true), narrow = find_gaps(training, false);
  if (std::ssize(all) <= stages) {
    throw base::InputError(
        fmt::format("parallel.pipeline_stages: this model can be cut into at most {} stage(s), not {}; a stage starts "
                    "at a conv or dense layer",
                    all.size() - 1, stages));
  }
  StageCuts across_skips = best_cuts(training, all, stages);
  if (std::ssize(narrow) <= stages) return across_skips;
  // Each tensor that crosses costs a transfer, so a skip connection is cut only where that saves much memory.
  StageCuts between_blocks = best_cuts(training, narrow, stages);
  const bool pays = 5 * fullest_stage_bytes(training, across_skips) < 4 * fullest_stage_bytes(training, between_blocks);
  return pays ? across_skips : between_blocks;
}

}  // namespace convoy::parallel
