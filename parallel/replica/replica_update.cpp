#include "parallel/replica/replica_update.hpp"

#include "core/plan/optimizer/update.hpp"

namespace convoy::parallel {
namespace {

plan::UpdateOptions update_options(JobContext& job, const Stage& stage) {
  // Unlike devices round Muon's products differently, and in bf16 their replicas would drift apart.
  const bool are_alike = job.topology.device_kinds.size() == 1;
  return {.on_non_finite = job.experiment.train.on_non_finite,
          .average = stage.average ? &*stage.average : nullptr,
          .average_decay = job.experiment.train.ema.value_or(0),
          .product_type = are_alike ? stage.parameters.storage_type : base::DType::f32,
          .plan = job.plan_options()};
}

}  // namespace

ReplicaUpdate::ReplicaUpdate(JobContext& job, const Replica& replica, const ReplicaPlan& plan) : replica_(replica) {
  const int stages = static_cast<int>(replica.size());
  for (int stage = 0; stage < stages; ++stage) {
    const Stage& own = replica[stage];
    states_.push_back(plan.stage(stage).buffer(plan.stage(stage).graph().state));
    updates_.push_back(
        plan::compile_update(own.device, own.parameters, *own.optimizer, states_.back(), update_options(job, own)));
    const size_t bytes = shared_partials(own.parameters.layout) * sizeof(float);
    if (stages == 1 || bytes == 0) continue;
    std::vector<int> others;
    for (int other = 0; other < stages; ++other) {
      if (other != stage) others.push_back(other);
    }
    NormPart& part = norm_parts_.emplace_back(NormPart{stage, Mailbox(replica, stage, others, bytes)});
    for (const Stage& each : replica) {
      part.places.push_back(each.optimizer->partials.slice(own.optimizer->others.before * sizeof(float), bytes));
    }
  }
}

void ReplicaUpdate::enqueue(Timeline& timeline) {
  enqueue_segment(plan::measure_segment, timeline);
  for (NormPart& part : norm_parts_) share(part);
  enqueue_segment(plan::apply_segment, timeline);
}

void ReplicaUpdate::enqueue_segment(size_t segment, Timeline& timeline) const {
  for (size_t stage = 0; stage < replica_.size(); ++stage) {
    updates_[stage].enqueue_segment(replica_[stage].queue, segment, timeline.launches(replica_[stage].queue));
  }
}

void ReplicaUpdate::share(NormPart& part) const {
  part.mailbox.send(part.places[part.stage]);
  for (int stage = 0; stage < std::ssize(replica_); ++stage) {
    if (stage != part.stage) part.mailbox.receive(stage, part.places[stage]);
  }
}

void ReplicaUpdate::set_state(const ir::StepState& state) const {
  for (size_t stage = 0; stage < replica_.size(); ++stage) {
    replica_[stage].queue.write_and_wait(states_[stage], 0, std::as_bytes(std::span(&state, 1)));
  }
}

}  // namespace convoy::parallel
