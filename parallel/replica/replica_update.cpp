#include "parallel/replica/replica_update.hpp"

namespace convoy::parallel {

ReplicaUpdate::ReplicaUpdate(const config::Experiment& experiment, const Replica& replica, const ReplicaPlan& plan)
    : replica_(replica) {
  const int stages = static_cast<int>(replica.size());
  std::vector<int32_t> starts{0};
  for (const Stage& stage : replica) {
    const plan::ParameterLayout& layout = stage.parameters.layout;
    const int64_t room = base::round_up(optim::Updater::partial_count(layout), stages > 1 ? layout.alignment : 1);
    starts.push_back(starts.back() + static_cast<int32_t>(room));
  }
  for (int stage = 0; stage < stages; ++stage) {
    const Stage& part = replica[stage];
    const int32_t end = starts[stage] + optim::Updater::partial_count(part.parameters.layout);
    states_.push_back(plan.stage(stage).buffer(plan.stage(stage).graph().state));
    updaters_.emplace_back(part.device, part.parameters, states_.back(), experiment.optimizer,
                           experiment.train.on_non_finite, optim::OtherPartials{starts[stage], starts.back() - end});
  }
  for (int stage = 0; stage < stages && stages > 1; ++stage) {
    const size_t bytes = (starts[stage + 1] - starts[stage]) * sizeof(float);
    if (bytes == 0) continue;
    NormPart& part = norm_parts_.emplace_back(NormPart{stage, replica[stage].device.allocate(bytes)});
    for (const optim::Updater& updater : updaters_) {
      part.places.push_back(updater.partials().slice(starts[stage] * sizeof(float), bytes));
    }
    part.reads.resize(stages);
  }
}

void ReplicaUpdate::enqueue(Timeline& timeline) {
  for (size_t stage = 0; stage < replica_.size(); ++stage) {
    updaters_[stage].enqueue_measure(replica_[stage].queue, timeline.launches(replica_[stage].queue));
  }
  for (NormPart& part : norm_parts_) share(part);
  for (size_t stage = 0; stage < replica_.size(); ++stage) {
    updaters_[stage].enqueue_apply(replica_[stage].queue, timeline.launches(replica_[stage].queue));
  }
}

void ReplicaUpdate::share(NormPart& part) const {
  const runtime::Queue& sender = replica_[part.stage].queue;
  for (const runtime::Event& read : part.reads) sender.run_after(read);
  runtime::Event written;
  sender.copy(part.places[part.stage], part.mailbox, part.mailbox.size(), &written);
  sender.flush();
  for (int stage = 0; stage < std::ssize(replica_); ++stage) {
    if (stage == part.stage) continue;
    const runtime::Queue& receiver = replica_[stage].queue;
    receiver.run_after(written);
    receiver.copy(part.mailbox, part.places[stage], part.mailbox.size(), &part.reads[stage]);
    receiver.flush();
  }
}

void ReplicaUpdate::set_state(const ir::StepState& state) const {
  for (size_t stage = 0; stage < replica_.size(); ++stage) {
    replica_[stage].queue.write_and_wait(states_[stage], 0, std::as_bytes(std::span(&state, 1)));
  }
}

void ReplicaUpdate::restart_from(int32_t updates) const {
  for (size_t stage = 0; stage < replica_.size(); ++stage)
    updaters_[stage].restart_from(replica_[stage].queue, updates);
}

}  // namespace convoy::parallel
