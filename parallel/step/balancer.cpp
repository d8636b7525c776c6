#include "parallel/step/balancer.hpp"

#include <algorithm>

#include "parallel/comm/bytes.hpp"

namespace convoy::parallel {

Balancer::Balancer(const JobContext& job, TrainStep& train_step)
    : job_(job), train_step_(train_step), timings_(train_step.replicas().all.size()), seconds_each_(timings_.size()) {}

void Balancer::start_timing(int replica) {
  if (train_step_.run_of(replica).size() > 0)
    timings_[replica].push_back({train_step_.replicas().all[replica].front().queue.mark()});
}

void Balancer::stop_timing(int replica) {
  if (train_step_.run_of(replica).size() > 0)
    timings_[replica].back()[1] = train_step_.replicas().all[replica].front().queue.mark();
}

bool Balancer::after_step() {
  // A replica that is assigned nothing is not timed again, so no verdict rests on a single step.
  if (++steps_ != 3 && steps_ % 16 != 0) return false;
  for (size_t replica = 0; replica < timings_.size(); ++replica) {
    std::vector<double> seconds;
    for (const auto& marks : timings_[replica]) {
      seconds.push_back(1e-9 * static_cast<double>(marks[1].start_and_end_ns()[1] - marks[0].start_and_end_ns()[1]));
    }
    timings_[replica].clear();
    // The median passes over a short last batch and a hiccup alike.
    std::sort(seconds.begin(), seconds.end());
    if (!seconds.empty()) seconds_each_[replica] = seconds[seconds.size() / 2];
  }
  std::vector<double> all = gather_values(*job_.communicator, seconds_each_);
  // One that has not had work yet is tried as an equal of the fastest.
  double fastest = 1e300;
  for (const double seconds : all) fastest = seconds > 0 ? std::min(fastest, seconds) : fastest;
  if (fastest == 1e300) return false;
  std::replace(all.begin(), all.end(), 0.0, fastest);
  return train_step_.adopt_speeds(all);
}

}  // namespace convoy::parallel
