#include "parallel/reduce/sum_order.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <numeric>

namespace convoy::parallel {
namespace {

// In the tree, a run of 2^k that starts at a multiple of 2^(k+1) takes the 2^k that follow, or as many as there are.
bool are_siblings(Run left, Run right, int micro_batches) {
  const int span = 2 * left.size();
  return std::has_single_bit(static_cast<unsigned>(span)) && left.first % span == 0 && left.end == right.first &&
         right.end == std::min(left.first + span, micro_batches);
}

struct Joined {
  std::vector<Addition> additions;
  std::vector<int> parts;  // that are left
  std::vector<Run> runs;   // that those cover
};

Joined join_runs(const std::vector<Run>& runs, int micro_batches, bool tree) {
  std::vector<int> sorted(runs.size());
  std::iota(sorted.begin(), sorted.end(), 0);
  std::ranges::sort(sorted, {}, [&](int part) { return runs[part].first; });
  Joined stack;
  for (int part : sorted) {
    Run run = runs[part];
    while (!stack.runs.empty() && (!tree || are_siblings(stack.runs.back(), run, micro_batches))) {
      stack.additions.push_back({stack.parts.back(), part});
      run.first = stack.runs.back().first;
      part = stack.parts.back();
      stack.runs.pop_back();
      stack.parts.pop_back();
    }
    stack.runs.push_back(run);
    stack.parts.push_back(part);
  }
  return stack;
}

Joined join_micro_batches(Run whole, int micro_batches, bool tree) {
  std::vector<Run> runs;
  for (int index = whole.first; index < whole.end; ++index) runs.push_back({index, index + 1});
  return join_runs(runs, micro_batches, tree);
}

float widened(float value) { return value; }
float widened(uint16_t value) { return base::from_bf16(value); }
void store(float sum, float& to) { to = sum; }
void store(float sum, uint16_t& to) { to = base::to_bf16(sum); }

// In short blocks, so that the running sum stays in the first-level cache and all parts stream from memory at once.
template <typename Value>
void add_blocks(const std::vector<std::byte*>& parts, std::span<const Addition> additions, size_t count,
                std::byte* result) {
  std::array<float, 128> block{};
  float* const sums = block.data();
  for (size_t first = 0; first < count; first += block.size()) {
    const size_t length = std::min(block.size(), count - first);
    const auto values = [&](std::byte* array) { return reinterpret_cast<Value*>(array) + first; };
    // The processor's own prefetching stops at each page.
    constexpr size_t line_bytes = 64, bytes_ahead = 1024;
    const size_t end = std::min(count * sizeof(Value), (first + length) * sizeof(Value) + bytes_ahead);
    for (const std::byte* part : parts) {
      for (size_t at = first * sizeof(Value) + bytes_ahead; at < end; at += line_bytes)
        __builtin_prefetch(part + at, 0, 2);
    }
    for (size_t step = 0; step < additions.size(); ++step) {
      const int part = additions[step].into;
      const Value *left = values(parts[part]), *right = values(parts[additions[step].from]);
      if (step > 0 && additions[step - 1].into == part) {
        for (size_t i = 0; i < length; ++i) sums[i] += widened(right[i]);
      } else {
        for (size_t i = 0; i < length; ++i) sums[i] = widened(left[i]) + widened(right[i]);
      }
      const bool is_last = step + 1 == additions.size();
      if (!is_last && additions[step + 1].into == part) continue;
      Value* to = values(is_last && result != nullptr ? result : parts[part]);
      for (size_t i = 0; i < length; ++i) store(sums[i], to[i]);
    }
  }
}

}  // namespace

// A stack: each new gradient is added to the sums below it for as long as the order allows.
Accumulation plan_accumulation(const Assignment& assignment, int replica, bool tree) {
  const Run whole = assignment[replica];
  Accumulation plan;
  std::vector<Run> runs;
  for (int index = whole.first; index < whole.end; ++index) {
    std::vector<Accumulation::Move>& moves = plan.after_micro_batch.emplace_back();
    Run run{index, index + 1};
    int slot = 0;
    while (!runs.empty() && (!tree || are_siblings(runs.back(), run, assignment.back().end))) {
      moves.push_back({plan.parts.back(), slot});
      run.first = runs.back().first;
      slot = plan.parts.back();
      runs.pop_back();
      plan.parts.pop_back();
    }
    if (slot == 0 && index + 1 < whole.end) {
      slot = static_cast<int>(runs.size()) + 1;
      moves.push_back({slot, 0, false});
    }
    runs.push_back(run);
    plan.parts.push_back(slot);
  }
  return plan;
}

SumOrder plan_sum_order(const Assignment& assignment, const std::vector<int>& host_of_replica, int host, bool tree) {
  const int micro_batches = assignment.back().end;
  SumOrder order;
  std::vector<std::vector<Run>> runs_of_host(std::ranges::max(host_of_replica) + 1);
  for (size_t replica = 0; replica < assignment.size(); ++replica) {
    const std::vector<Run> parts = join_micro_batches(assignment[replica], micro_batches, tree).runs;
    std::vector<Run>& on_its_host = runs_of_host[host_of_replica[replica]];
    on_its_host.insert(on_its_host.end(), parts.begin(), parts.end());
    order.most_parts = std::max(order.most_parts, static_cast<int>(parts.size()));
    if (host_of_replica[replica] == host) order.parts_of_replica.push_back(static_cast<int>(parts.size()));
  }
  std::vector<Run> all_sent;
  for (const std::vector<Run>& runs : runs_of_host) {
    const Joined joined = join_runs(runs, micro_batches, tree);
    if (std::ssize(order.parts_of_host) == host) {
      order.on_host = joined.additions;
      order.sent = joined.parts;
    }
    order.parts_of_host.push_back(static_cast<int>(joined.runs.size()));
    all_sent.insert(all_sent.end(), joined.runs.begin(), joined.runs.end());
  }
  order.across_hosts = join_runs(all_sent, micro_batches, tree).additions;
  return order;
}

void add_in_order(base::DType type, const std::vector<std::byte*>& parts, std::span<const Addition> additions,
                  size_t count, std::byte* result) {
  if (additions.empty()) {
    if (result != nullptr) std::memcpy(result, parts.front(), count * base::size_of(type));
    return;
  }
  (type == base::DType::bf16 ? add_blocks<uint16_t> : add_blocks<float>)(parts, additions, count, result);
}

}  // namespace convoy::parallel
