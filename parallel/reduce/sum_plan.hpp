#pragma once

#include "parallel/reduce/sum_order.hpp"

namespace convoy::parallel {

// How one rank adds up one bucket under one assignment, as a plain value. Replicas are numbered within the rank.
struct SumPlan {
  // Slot 0 is the gradient that a replica's plan overwrites; the others hold what it has set aside.
  struct Place {
    int replica = 0, slot = 0;
    // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 takes the comparison with 0 for a pointer
    auto operator<=>(const Place&) const = default;
  };
  struct Move {
    Place into, from;
    bool adds = true;  // else it copies
  };

  std::vector<std::vector<std::vector<Move>>> after_micro_batch;  // by replica and place in its run
  std::vector<Move> across_devices;
  std::vector<Place> parts;                 // what is left on the devices
  std::vector<SumOrder::Addition> on_host;  // among the parts
  std::vector<int> sent;                    // the parts that are then left
  SumOrder across_ranks;                    // under the tree rule
};

struct SumSetting {
  std::vector<int> replicas_of_rank;
  int rank = 0;
  std::vector<int> context_of_replica;  // this rank's; devices add directly only within a context
  bool tree = false;
};

SumPlan plan_sum(const Assignment& assignment, const SumSetting& setting);

}  // namespace convoy::parallel
