#include "parallel/reduce/reducer.hpp"

#include <algorithm>

#include "parallel/comm/clock.hpp"
#include "parallel/reduce/transport_choice.hpp"

namespace convoy::parallel {

Reducer::Reducer(JobContext& job, const Replicas& replicas, double backward_milliseconds)
    : job_(job),
      replicas_(replicas),
      is_alone_(job.topology.replicas() == 1),
      compresses_(!is_alone_ && job.experiment.parallel.compression == config::Compression::bf16),
      buckets_(replicas.all.size()) {
  for (int stage = 0; stage < replicas.cuts.stages; ++stage) {
    stages_.push_back({*job.communicator, job.topology, job.timeline});
    for (size_t replica = 0; replica < replicas.all.size(); ++replica) {
      const Stage& part = replicas.all[replica][stage];
      const auto side_queue = [&] { return is_alone_ ? part.queue : part.device.make_queue(replicas.profiled); };
      Endpoint endpoint{job.topology.devices[replica][stage], side_queue(), side_queue()};
      std::vector<GradientBucket>& buckets = buckets_[replica].emplace_back();
      for (const auto& bucket : part.parameters.buckets) {
        if (!bucket.gradient) continue;
        buckets.emplace_back(part, static_cast<int>(buckets.size()), compresses_);
        endpoint.buckets.push_back(bucket.gradient);
      }
      stages_.back().endpoints.push_back(std::move(endpoint));
    }
  }
  if (!is_alone_) {
    all_reduces_ = choose_transport(job, stages_, backward_milliseconds);
  } else if (const std::string named = transport_name(job.experiment.parallel.transport); !named.empty()) {
    // A lone replica needs none, but a trial run on one device should show that the job's choice cannot work.
    require_working(try_transport(named, stages_, 0));
  }
}

uint64_t Reducer::device_bytes(int replica, int stage) const {
  uint64_t bytes = is_alone_ ? 0 : all_reduces_[stage]->device_bytes();
  for (const GradientBucket& bucket : buckets_[replica][stage]) bytes += bucket.device_bytes();
  return bytes;
}

size_t Reducer::launch_count() const {
  size_t additions = 0, launches = 0;
  for (const auto& moves : plan_->accumulations.front().after_micro_batch) {
    additions += std::ranges::count_if(moves, &Accumulation::Move::adds);
  }
  for (const std::vector<GradientBucket>& of_stage : buckets_.front()) {
    for (const GradientBucket& bucket : of_stage)
      launches += additions + (compresses_ ? 2 : 0) + (bucket.exact() ? 1 : 0);
  }
  return launches;
}

void Reducer::begin(const Assignment& assignment) {
  const auto [entry, is_new] = plans_.try_emplace(assignment);
  try {
    if (is_new) make_plan(assignment, entry->second);
  } catch (...) {
    plans_.erase(entry);
    throw;
  }
  plan_ = &entry->second;
}

void Reducer::make_plan(const Assignment& assignment, Plan& plan) {
  const Topology& topology = job_.topology;
  const bool tree = job_.experiment.train.deterministic;
  for (int replica = 0; replica < std::ssize(buckets_); ++replica) {
    plan.accumulations.push_back(plan_accumulation(assignment, topology.first_replica + replica, tree));
    for (std::vector<GradientBucket>& of_stage : buckets_[replica]) {
      for (GradientBucket& bucket : of_stage) bucket.prepare(plan.accumulations.back());
    }
  }
  plan.order =
      plan_sum_order(assignment, topology.host_of_replica(), topology.host_of_rank[job_.communicator->rank()], tree);
  for (int stage = 0; stage < std::ssize(all_reduces_); ++stage) {
    for (const Run group : all_reduces_[stage]->group_buckets(buckets(stage))) {
      plan.groups[{stage, group.end - 1}] = make_group(plan, stage, group);
    }
  }
}

Reducer::Group Reducer::make_group(const Plan& plan, int stage, Run buckets) const {
  Group group;
  const auto add_message = [&](base::DType type, const auto& buffer_of) {
    Message message{type, &plan.order};
    for (size_t replica = 0; replica < buckets_.size(); ++replica) {
      const auto array_of = [&](int slot) {
        DeviceArray array;
        for (int i = buckets.first; i < buckets.end; ++i) array.push_back(buffer_of(buckets_[replica][stage][i], slot));
        return array;
      };
      Contribution& own = message.replicas.emplace_back(Contribution{.result = array_of(0)});
      for (const int slot : plan.accumulations[replica].parts) own.parts.push_back(array_of(slot));
    }
    if (message.bytes() > 0) group.messages.push_back(std::move(message));
  };
  if (compresses_) {
    add_message(base::DType::f32, [](const GradientBucket& bucket, int) { return bucket.exact(); });
    add_message(base::DType::bf16, [](const GradientBucket& bucket, int) { return bucket.rounded(); });
  } else {
    add_message(base::DType::f32, [](const GradientBucket& bucket, int slot) { return bucket.slot(slot); });
  }
  return group;
}

void Reducer::release(int replica, int turn, int stage, int bucket) {
  const Accumulation& accumulation = plan_->accumulations[replica];
  const GradientBucket& own = buckets_[replica][stage][bucket];
  const auto turns = std::ssize(accumulation.after_micro_batch);
  if (turn < turns) own.accumulate(accumulation.after_micro_batch[turn]);
  if (turn + 1 < turns) return;
  if (is_alone_) {
    if (const int whole = accumulation.parts.front(); whole != 0) own.accumulate({{0, whole, false}});
    return;
  }
  if (compresses_ && turns > 0) own.compress(accumulation.parts.front());
  const auto found = plan_->groups.find({stage, bucket});
  if (found == plan_->groups.end()) return;
  Group& group = found->second;
  const runtime::Event ready = replicas_.all[replica][stage].queue.mark();
  const std::lock_guard lock(releasing_);
  for (Message& message : group.messages) message.replicas[replica].ready = ready;
  if (++group.released == buckets_.size() && job_.experiment.parallel.overlap) start(stage, group);
}

void Reducer::start(int stage, Group& group) {
  for (Message& message : group.messages) {
    if (&message != &last_message()) all_reduces_[stage]->start(message);
  }
}

void Reducer::finish() {
  if (is_alone_) return;
  // The step waits for whatever time is overslept here.
  constexpr double longest_sleep_seconds = 3e-5;
  for (int replica = 0; replica < std::ssize(buckets_); ++replica) {
    endpoint(replica, 0).wait_idly(last_message().replicas[replica].ready, longest_sleep_seconds);
  }
  const Stopwatch exposed;
  for (auto& [place, group] : plan_->groups) {
    if (!job_.experiment.parallel.overlap) start(place.first, group);
    group.released = 0;
  }
  all_reduces_.front()->run(last_message());
  for (const std::unique_ptr<AllReduce>& all_reduce : all_reduces_) all_reduce->wait();
  exposed_seconds_ += exposed.seconds();
  for (size_t replica = 0; replica < buckets_.size(); ++replica) {
    for (const auto& [place, group] : plan_->groups) {
      const runtime::Queue& queue = replicas_.all[replica][place.first].queue;
      for (const Message& message : group.messages) {
        // The device is idle, and each barrier would keep it so for longer.
        if (const runtime::Event& done = message.replicas[replica].done; !done.done()) queue.run_after(done);
      }
    }
    for (const std::vector<GradientBucket>& of_stage : buckets_[replica]) {
      for (const GradientBucket& bucket : of_stage) bucket.decompress();
    }
  }
}

void Reducer::abandon_step() noexcept {
  for (const std::unique_ptr<AllReduce>& all_reduce : all_reduces_) all_reduce->settle();
  if (plan_ == nullptr) return;
  for (auto& entry : plan_->groups) entry.second.released = 0;
}

}  // namespace convoy::parallel
