#include "parallel/reduce/reducer.hpp"

#include <algorithm>

#include "parallel/comm/clock.hpp"

namespace convoy::parallel {

Reducer::Reducer(JobContext& job, const Replicas& replicas)
    : communicator_(*job.communicator),
      timeline_(job.timeline),
      replicas_(replicas),
      overlap_(job.experiment.parallel.overlap),
      setting_{job.topology.replicas_of_rank, communicator_.rank(), {}, job.experiment.train.deterministic} {
  int context = 0;
  for (size_t i = 0; i < replicas.all.size(); ++i) {
    if (i > 0 && !replicas.all[i].front().device.shares_context_with(replicas.all[i - 1].front().device)) ++context;
    setting_.context_of_replica.push_back(context);
  }
  const bool alone = job.topology.replicas() == 1;
  for (int stage = 0; stage < replicas.cuts.stages; ++stage) {
    std::vector<BucketSum::Member> members;
    for (const Replica& replica : replicas.all) {
      const Stage& part = replica[stage];
      const auto side_queue = [&] { return alone ? part.queue : part.device.make_queue(replicas.profiled); };
      members.push_back({&part, side_queues_.emplace_back(SideQueues{side_queue(), side_queue()})});
    }
    std::vector<BucketSum>& sums = sums_.emplace_back();
    for (const auto& bucket : members.front().stage->parameters.layout.buckets) {
      if (!bucket.frozen) sums.emplace_back(members, static_cast<int>(sums.size()), timeline_);
    }
  }
  for (int lane = 0; !alone && lane < job.topology.lanes; ++lane) {
    lanes_.emplace_back(lane, communicator_, job.experiment.parallel.compression);
  }
}

Reducer::~Reducer() { abandon_step(); }

void Reducer::abandon_step() noexcept {
  for (Lane& lane : lanes_) {
    try {
      lane.thread.wait();
    } catch (const std::exception&) {
      // It follows from the error that ended the step.
    }
  }
  for (BucketSum* sum : handed_) sum->abandon_download();
  forget_step();
  for (const SideQueues& side : side_queues_) {
    settle(side.outgoing);
    settle(side.incoming);
  }
}

void Reducer::forget_step() {
  handed_.clear();
  for (Lane& lane : lanes_) lane.step_bytes = 0;
}

uint64_t Reducer::device_bytes(int replica, int stage) const {
  uint64_t bytes = 0;
  for (const BucketSum& sum : sums_[stage]) bytes += sum.device_bytes(replica);
  return bytes;
}

size_t Reducer::launch_count() const {
  size_t each = 0, buckets = 0;
  for (const auto& moves : plan_->after_micro_batch.front()) {
    for (const SumPlan::Move& move : moves) each += move.adds ? 1 : 0;
  }
  for (const SumPlan::Move& move : plan_->across_devices) each += move.into.replica == 0 ? 1 : 0;
  for (const auto& of_stage : sums_) buckets += of_stage.size();
  return each * buckets;
}

void Reducer::begin(const Assignment& assignment) {
  const auto [entry, is_new] = plans_.try_emplace(assignment);
  plan_ = &entry->second;
  if (!is_new) return;
  entry->second = plan_sum(assignment, setting_);
  for (auto& of_stage : sums_) {
    for (BucketSum& sum : of_stage) sum.prepare(*plan_, goes_through_host());
  }
}

void Reducer::set_aside(int replica, int turn, int stage, int bucket) {
  const auto& moves = plan_->after_micro_batch[replica];
  if (turn < std::ssize(moves)) sums_[stage][bucket].set_aside(moves[turn]);
}

void Reducer::hand_over(int stage, int bucket) {
  BucketSum& sum = sums_[stage][bucket];
  if (lanes_.empty()) {
    if (const SumPlan::Place whole = plan_->parts.front(); whole.slot != 0) sum.set_aside({{{0, 0}, whole, false}});
    return;
  }
  handed_.push_back(&sum);
  if (overlap_) start(sum);
}

void Reducer::start(BucketSum& sum) {
  sum.add_across_devices(*plan_);
  if (!goes_through_host()) return sum.copy_to_all(plan_->parts.front());
  sum.start_download(*plan_);
  // The caller would only wait for the last bucket, so it spares a thread's waking and sums that one itself.
  if (&sum == &sums_.front().back()) return;
  Lane& lane = take_lane(sum);
  lane.thread.post([this, &sum, &lane] { complete_on_host(sum, lane); });
}

Reducer::Lane& Reducer::take_lane(const BucketSum& sum) {
  Lane& emptiest = *std::min_element(lanes_.begin(), lanes_.end(),
                                     [](const Lane& a, const Lane& b) { return a.step_bytes < b.step_bytes; });
  emptiest.step_bytes += sum.bytes();
  return emptiest;
}

void Reducer::complete_on_host(BucketSum& sum, Lane& lane) {
  const std::span<float> parts = sum.wait_for_download();
  timeline_.time("sum a bucket", lane.number, [&] { lane.wire.sum(parts, *plan_, sum.layout(), sum.bucket()); });
  sum.upload();
}

ControlFlags Reducer::finish(const std::function<ControlFlags()>& my_flags) {
  if (lanes_.empty()) return {};
  if (!overlap_) {
    for (BucketSum* sum : handed_) start(*sum);
  }
  ControlFlags flags;
  if (goes_through_host()) {
    BucketSum& last = *handed_.back();
    last.wait_until_computed();
    const Stopwatch exposed;
    Lane& lane_of_last = take_lane(last);
    lane_of_last.thread.wait();
    complete_on_host(last, lane_of_last);
    for (Lane& lane : lanes_) lane.thread.wait();
    if (communicator_.size() > 1) flags = lane_of_last.wire.share(my_flags());
    exposed_seconds_ += exposed.seconds();
  }
  for (BucketSum* sum : handed_) sum->rejoin();
  forget_step();
  return flags;
}

}  // namespace convoy::parallel
