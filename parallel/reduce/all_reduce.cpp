#include "parallel/reduce/all_reduce.hpp"

#include <algorithm>
#include <array>

#include "core/ir/step_state.hpp"

namespace convoy::parallel {
namespace {

// Losses, running statistics and their counts are no gradients: rounding them would bias results, not add noise.
std::vector<std::span<float>> exact_ranges(std::span<float> values, const plan::ParameterLayout& layout, int bucket) {
  std::vector<std::span<float>> ranges;
  for (size_t i = 0; i < layout.parameters.size(); ++i) {
    if (layout.places[i].bucket != bucket || layout.parameters[i].role != ir::ParameterRole::running_statistic)
      continue;
    ranges.push_back(values.subspan(layout.places[i].offset, layout.parameters[i].count() + 1));
  }
  if (layout.totals.bucket == bucket) ranges.push_back(values.subspan(layout.totals.offset, ir::total_count));
  return ranges;
}

}  // namespace

AllReduce::AllReduce(Communicator& communicator, config::Compression compression)
    : communicator_(communicator.duplicate()), compression_(compression) {
  // The first sum finds the hosts and maps their memory, which is best not done by several threads at once.
  share({});
}

void AllReduce::sum(std::span<float> parts, const SumPlan& plan, const plan::ParameterLayout& layout, int bucket) {
  const auto count = static_cast<size_t>(layout.buckets[bucket].count);
  const auto part = [&](size_t index) { return parts.subspan(index * count, count); };
  for (const SumOrder::Addition& addition : plan.on_host) {
    add_in_order({part(addition.into).data(), part(addition.from).data()}, {{0, 1}}, part(addition.into));
  }
  for (size_t i = 1; i < plan.sent.size(); ++i) {
    if (plan.sent[i] != static_cast<int>(i)) std::copy_n(part(plan.sent[i]).data(), count, part(i).data());
  }
  if (communicator_->size() == 1) return;
  if (!plan.across_ranks.parts_of_rank.empty()) {
    return communicator_->sum_in_order(parts.first(std::max<size_t>(plan.sent.size(), 1) * count), plan.across_ranks);
  }
  if (plan.sent.empty()) std::fill_n(parts.data(), count, 0.0F);
  if (compression_ == config::Compression::bf16) return sum_compressed(part(0), layout, bucket);
  communicator_->sum(part(0));
}

void AllReduce::sum_compressed(std::span<float> values, const plan::ParameterLayout& layout, int bucket) {
  const std::vector<std::span<float>> ranges = exact_ranges(values, layout, bucket);
  std::vector<float> exact;
  for (const std::span<float> range : ranges) exact.insert(exact.end(), range.begin(), range.end());
  if (!exact.empty()) communicator_->sum(exact);
  communicator_->sum_compressed(values);
  const float* next = exact.data();
  for (const std::span<float> range : ranges) {
    std::copy_n(next, range.size(), range.data());
    next += range.size();
  }
}

ControlFlags AllReduce::share(ControlFlags mine) {
  std::array<float, 2> votes{mine.stop ? 1.0F : 0.0F, mine.save ? 1.0F : 0.0F};
  communicator_->sum(votes);
  return {votes[0] > 0, votes[1] > 0};
}

}  // namespace convoy::parallel
