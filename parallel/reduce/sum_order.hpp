#pragma once

// The order in which a step's gradients are added, as plain values.

#include <cstddef>
#include <span>
#include <vector>

#include "core/base/numbers.hpp"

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

// How a replica adds up its own micro-batches. Slot 0 is the gradient that each of them overwrites, and the other slots
// hold partial sums.
struct Accumulation {
  struct Move {
    int into = 0, from = 0;
    bool adds = true;  // else it copies
  };

  std::vector<std::vector<Move>> after_micro_batch;
  std::vector<int> parts;  // the slots that are left for the allreduce
};

struct Addition {
  int into = 0, from = 0;
};

// How the replicas' parts are added up, as one host sees it. Parts are numbered through the replicas, or the hosts.
struct SumOrder {
  std::vector<int> parts_of_replica;  // on this host
  std::vector<Addition> on_host;
  std::vector<int> sent;  // the parts that are then left; in a job of one host, only part 0
  std::vector<int> parts_of_host;
  std::vector<Addition> across_hosts;
  int most_parts = 1;  // of any replica in the job
};

// With `tree`, sums follow one binary tree over the micro-batches' indices, so their bits do not depend on who holds
// what. Otherwise each replica, and then each host, leaves one part, and parts are added from first to last.
Accumulation plan_accumulation(const Assignment& assignment, int replica, bool tree);
SumOrder plan_sum_order(const Assignment& assignment, const std::vector<int>& host_of_replica, int host, bool tree);

// Adds arrays of `count` f32 or bf16 values in place, in fp32. A sum is rounded only when the next addition goes into
// another part. The last sum goes to `result` instead, if that is given. kernels/reduce/add.cl gives the same bits.
void add_in_order(base::DType type, const std::vector<std::byte*>& parts, std::span<const Addition> additions,
                  size_t count, std::byte* result);

}  // namespace convoy::parallel
