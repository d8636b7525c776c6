#pragma once

// Which partial sums may be added to which. It is the same rule within a replica, a rank and a job.

#include <span>
#include <vector>

#include "parallel/comm/communicator.hpp"

namespace convoy::parallel {

// The micro-batches [first, end) of one step.
struct Run {
  int first = 0, end = 0;

  int size() const { return end - first; }
  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 takes the comparison with 0 for a pointer
  auto operator<=>(const Run&) const = default;
};

// By replica: consecutive runs, some perhaps empty, that cover a batch's micro-batches.
using Assignment = std::vector<Run>;

struct SumRule {
  // One binary tree over the index: a run of 2^k that starts at a multiple of 2^(k+1) takes the 2^k that follow, or
  // as many of them as there are. The bits then do not depend on who holds what. Otherwise any neighbours will do.
  bool tree = false;
  int micro_batches = 0;

  bool joins(Run left, Run right) const;
};

// Joins neighbours, in rounds whose additions are independent, until the rule allows no more. `runs` keeps its
// numbering: one that was added to another is left empty.
std::vector<SumOrder::Addition> join_runs(std::vector<Run>& runs, const SumRule& rule);

// The order in which ranks that hold these runs, each joined as far as it goes, complete the sum.
SumOrder order_across_ranks(const std::vector<Run>& run_of_rank, const SumRule& rule);

// One part from each rank.
SumOrder rank_by_rank(int ranks);

// `result` may be one of the parts.
void add_in_order(const std::vector<const float*>& parts, const std::vector<SumOrder::Addition>& additions,
                  std::span<float> result);

}  // namespace convoy::parallel
