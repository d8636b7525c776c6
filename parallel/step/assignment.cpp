#include "parallel/step/assignment.hpp"

#include <algorithm>
#include <queue>

#include "core/base/numbers.hpp"

namespace convoy::parallel {

Batch Batch::micro_batch(int index, int size) const {
  const int64_t before = std::min(int64_t{index} * size, samples);
  return {epoch, first + before, std::min<int64_t>(size, samples - before)};
}

int64_t Epochs::steps_each() const { return base::ceil_div(samples, batch_size); }

Batch Epochs::batch_of(int64_t step) const {
  if (step == 0) return {};
  const int64_t first = (step - 1) % steps_each() * batch_size;
  return {static_cast<int>((step - 1) / steps_each()) + 1, first, std::min(batch_size, samples - first)};
}

Assignment assign_micro_batches(int micro_batches, const std::vector<double>& seconds_each) {
  using Offer = std::pair<double, size_t>;  // when a replica would be done with one more
  std::priority_queue<Offer, std::vector<Offer>, std::greater<>> offers;
  for (size_t replica = 0; replica < seconds_each.size(); ++replica) offers.emplace(seconds_each[replica], replica);
  std::vector<int> counts(seconds_each.size());
  for (int assigned = 0; assigned < micro_batches; ++assigned) {
    const size_t replica = offers.top().second;
    offers.pop();
    offers.emplace((++counts[replica] + 1) * seconds_each[replica], replica);
  }
  Assignment assignment;
  for (const int count : counts) {
    const int first = assignment.empty() ? 0 : assignment.back().end;
    assignment.push_back({first, first + count});
  }
  return assignment;
}

double seconds_for(const Assignment& assignment, const std::vector<double>& seconds_each) {
  double longest = 0;
  for (size_t i = 0; i < assignment.size(); ++i) longest = std::max(longest, assignment[i].size() * seconds_each[i]);
  return longest;
}

Assignment Assigner::assign(const Batch& batch) const {
  const int replicas = static_cast<int>(seconds_each_.size());
  if (batch.samples == 0) return assign_micro_batches(replicas, std::vector<double>(replicas, 1));
  return assign_micro_batches(static_cast<int>(base::ceil_div(batch.samples, micro_batch_)), seconds_each_);
}

bool Assigner::adopt(const std::vector<double>& seconds_each, const Batch& batch) {
  const Assignment now = assign(batch);
  const double promised = seconds_for(assign_micro_batches(now.back().end, seconds_each), seconds_each);
  if (promised > 0.97 * seconds_for(now, seconds_each)) return false;
  seconds_each_ = seconds_each;
  return true;
}

}  // namespace convoy::parallel
