#include "parallel/reduce/sum_order.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

namespace convoy::parallel {

bool SumRule::joins(Run left, Run right) const {
  if (!tree) return true;
  const int span = 2 * left.size();
  return std::has_single_bit(static_cast<unsigned>(span)) && left.first % span == 0 && left.end == right.first &&
         right.end == std::min(left.first + span, micro_batches);
}

std::vector<SumOrder::Addition> join_runs(std::vector<Run>& runs, const SumRule& rule) {
  std::vector<SumOrder::Addition> additions;
  for (size_t before = SIZE_MAX; before != additions.size();) {
    before = additions.size();
    int left = -1;
    for (int right = 0; right < static_cast<int>(runs.size()); ++right) {
      if (runs[right].size() == 0) continue;
      if (left < 0 || !rule.joins(runs[left], runs[right])) {
        left = right;
        continue;
      }
      additions.push_back({left, right});
      runs[left].end = runs[right].end;
      runs[right] = {};
      left = -1;
    }
  }
  return additions;
}

SumOrder order_across_ranks(const std::vector<Run>& run_of_rank, const SumRule& rule) {
  SumOrder order;
  std::vector<Run> parts;
  for (const Run whole : run_of_rank) {
    std::vector<Run> runs;
    for (int index = whole.first; index < whole.end; ++index) runs.push_back({index, index + 1});
    join_runs(runs, rule);
    std::erase(runs, Run{});
    order.parts_of_rank.push_back(static_cast<int>(runs.size()));
    parts.insert(parts.end(), runs.begin(), runs.end());
  }
  order.additions = join_runs(parts, rule);
  return order;
}

SumOrder rank_by_rank(int ranks) {
  SumOrder order{.parts_of_rank = std::vector<int>(ranks, 1)};
  for (int rank = 1; rank < ranks; ++rank) order.additions.push_back({0, rank});
  return order;
}

void add_in_order(const std::vector<const float*>& parts, const std::vector<SumOrder::Addition>& additions,
                  std::span<float> result) {
  if (result.empty()) return;
  if (additions.empty()) {
    std::memmove(result.data(), parts.front(), result.size_bytes());
    return;
  }
  // Block by block, so that the sums on the way stay in the first-level cache.
  const size_t block = std::min<size_t>(result.size(), 2048);
  std::vector<float> scratch(parts.size() * block);
  std::vector<const float*> current(parts.size());
  for (size_t first = 0; first < result.size(); first += block) {
    const size_t count = std::min(block, result.size() - first);
    for (size_t part = 0; part < parts.size(); ++part) current[part] = parts[part] + first;
    for (const SumOrder::Addition& addition : additions) {
      float* sum = &addition == &additions.back() ? &result[first] : &scratch[addition.into * block];
      const float *left = current[addition.into], *right = current[addition.from];
      for (size_t i = 0; i < count; ++i) sum[i] = left[i] + right[i];
      current[addition.into] = sum;
    }
  }
}

}  // namespace convoy::parallel
