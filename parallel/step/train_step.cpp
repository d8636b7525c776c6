#include "parallel/step/train_step.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "parallel/comm/clock.hpp"
#include "parallel/reduce/statistics.hpp"
#include "parallel/replica/memory_check.hpp"

namespace convoy::parallel {

TrainStep::TrainStep(JobContext& job, const Replicas& replicas, Shape shape)
    : job_(job),
      replicas_(replicas),
      shape_(shape),
      assigner_(job.topology.replicas(), shape.micro_batch),
      reducer_(job, replicas),
      prefetchers_(job, replicas, assigner_) {
  const config::Experiment& experiment = job.experiment;
  layers::GraphOptions options = job.graph_options(shape.micro_batch, replicas.precision);
  options.keep_outputs = shape.keeps_outputs;
  const StagedGraph graph = split_graph(layers::training_graph(job.network, experiment.loss, options), replicas.cuts);
  workers_.reserve(replicas.all.size());
  for (const Replica& replica : replicas.all) {
    ReplicaWork& work = workers_.emplace_back(ReplicaWork{ReplicaPlan(replica, graph, job.plan_options())});
    for (int stage = 0; stage < replicas.cuts.stages; ++stage)
      work.stages.push_back(progress_of(work.plan.stage(stage)));
    work.update.emplace(experiment, replica, work.plan);
    prefetchers_.add_plan(work.plan);
  }
}

TrainStep::~TrainStep() { replicas_.settle(); }

TrainStep::Progress TrainStep::progress_of(const plan::Executable& plan) {
  Progress progress{.backward_from = plan.segments().size(), .buckets_done = {0}};
  std::set<int> finished;
  for (const plan::Segment& segment : plan.segments()) {
    if (segment.ends_forward) progress.backward_from = progress.buckets_done.size();
    finished.insert(segment.finished_buckets.begin(), segment.finished_buckets.end());
    int done = progress.buckets_done.back();
    while (finished.contains(done)) ++done;
    progress.buckets_done.push_back(done);
  }
  return progress;
}

void TrainStep::attach(const std::shared_ptr<const data::Dataset>& dataset, const data::FeedOptions& options,
                       DatasetLifetime lifetime) {
  reducer_.abandon_step();
  prefetchers_.attach(dataset, options, lifetime);
}

void TrainStep::detach() {
  reducer_.abandon_step();
  prefetchers_.detach();
}

void TrainStep::expect_steps(const Epochs& epochs, int64_t first, int64_t last) {
  epochs_ = epochs;
  prefetchers_.restart(epochs, first, last);
  if (last < 1) return;
  // An epoch has batches of two sizes. Meeting both now keeps allocations out of the steps.
  assign(epochs.batch_of(epochs.steps_each()));
  assign(epochs.batch_of(1));
}

bool TrainStep::adopt_speeds(const std::vector<double>& seconds_each) {
  assigned_samples_ = -1;
  return assigner_.adopt(seconds_each, epochs_.batch_of(1));
}

void TrainStep::assign(const Batch& batch) {
  if (batch.samples == assigned_samples_) return;
  assigned_samples_ = batch.samples;
  assignment_ = assigner_.assign(batch);
  reducer_.begin(assignment_);
  // A feed makes the host wait for its device, so micro-batches are enqueued in the order in which they will start.
  early_ticks_.clear();
  for (int replica = 0; replica < std::ssize(workers_); ++replica) {
    for (int index = 0; index + 1 < turns_of(replica); ++index) early_ticks_.push_back({replica, index});
  }
  std::stable_sort(early_ticks_.begin(), early_ticks_.end(), [&](const Turn& a, const Turn& b) {
    return int64_t{a.index} * turns_of(b.replica) < int64_t{b.index} * turns_of(a.replica);
  });
}

void TrainStep::compute(const Batch& batch, const ir::StepState& state, StepHooks& hooks, Inspection* inspection) {
  assign(batch);
  state_ = state;
  hooks_ = &hooks;
  inspection_ = inspection;
  for (size_t replica = 0; replica < workers_.size(); ++replica) {
    for (int stage = 0; stage < replicas_.cuts.stages; ++stage) {
      workers_[replica].plan.stage(stage).enqueue_prepare(replicas_.all[replica][stage].queue);
    }
  }
  for (const Turn& tick : early_ticks_) run_tick({&tick, 1});
  // The replicas take their last ticks together, since they meet at every bucket and exchange.
  for (int late = 0; late < replicas_.cuts.stages; ++late) {
    ticks_.clear();
    for (int replica = 0; replica < std::ssize(workers_); ++replica) {
      ticks_.push_back({replica, turns_of(replica) - 1 + late});
    }
    run_tick(ticks_);
  }
}

void TrainStep::run_tick(std::span<const Turn> ticks) {
  const int stages = replicas_.cuts.stages;
  select_turns(ticks, 0);
  for (int stage = 0; stage < stages; ++stage) run_forward(stage);
  for (int stage = stages - 1; stage >= 0; --stage) {
    select_turns(ticks, stages - 1 - stage);
    if (!turns_.empty()) run_backward(stage);
  }
  job_.watchdog.beat();
}

void TrainStep::select_turns(std::span<const Turn> ticks, int lag) {
  turns_.clear();
  for (const Turn& tick : ticks) {
    const int index = tick.index - lag;
    if (index >= 0 && index < turns_of(tick.replica)) turns_.push_back({tick.replica, index});
  }
}

void TrainStep::run_forward(int stage) {
  for (Turn& turn : turns_) {
    ReplicaWork& work = workers_[turn.replica];
    if (stage == 0) {
      const Stopwatch waited;
      prefetchers_[turn.replica].deliver(replicas_.all[turn.replica].front().queue, state_);
      data_seconds_ += waited.seconds();
      hooks_->after_delivery(turn.replica, turn.index);
    } else {
      work.plan.receive(stage, Pass::forward, turn.index);
    }
    work.stages[stage].forwarded = turn.index;
    aim(turn, stage, Pass::forward);
  }
  while (advance(stage, turns_, false)) {
  }
  for (const Turn& turn : turns_) workers_[turn.replica].plan.send(stage, Pass::forward, turn.index);
}

void TrainStep::run_backward(int stage) {
  for (Turn& turn : turns_) {
    ReplicaWork& work = workers_[turn.replica];
    if (std::exchange(work.stages[stage].forwarded, turn.index) != turn.index) {
      work.plan.receive(stage, Pass::forward, turn.index);
      aim(turn, stage, Pass::forward);
      while (advance(stage, {&turn, 1}, true)) {
      }
    }
    work.plan.receive(stage, Pass::backward, turn.index);
    aim(turn, stage, Pass::backward);
  }
  // The last bucket holds the totals, which must be sent to the other stages before anything is added to them.
  int released = 0;
  while (advance(stage, turns_, false)) {
    int done = reducer_.buckets(stage) - 1;
    for (const Turn& turn : turns_)
      done = std::min(done, workers_[turn.replica].stages[stage].buckets_done[turn.segment]);
    release_buckets(stage, std::exchange(released, done), done);
  }
  for (const Turn& turn : turns_) {
    workers_[turn.replica].plan.send(stage, Pass::backward, turn.index);
    hooks_->after_backward(turn.replica, turn.index, stage);
  }
  release_buckets(stage, released, reducer_.buckets(stage));
}

// A replica that was assigned nothing runs nothing, unless the others count on it for their statistics.
void TrainStep::aim(Turn& turn, int stage, Pass pass) const {
  const Progress& progress = workers_[turn.replica].stages[stage];
  turn.end = pass == Pass::forward ? progress.backward_from : progress.buckets_done.size() - 1;
  turn.segment = pass == Pass::forward ? 0 : progress.backward_from;
  if (run_of(turn.replica).size() == 0 && !job_.merges_statistics()) turn.segment = turn.end;
}

// Gives each replica its next segment, or merges the statistics that all are waiting for. False when all are through.
bool TrainStep::advance(int stage, std::span<Turn> turns, bool again) {
  bool moved = false;
  for (Turn& turn : turns) {
    if (turn.paused || turn.segment == turn.end) continue;
    const plan::Executable& plan = workers_[turn.replica].plan.stage(stage);
    const runtime::Queue& queue = replicas_.all[turn.replica][stage].queue;
    if (inspection_ != nullptr) {
      inspection_->run_segment(plan, queue, turn.segment, again);
    } else {
      plan.enqueue_segment(queue, turn.segment, job_.timeline.launches(queue));
    }
    if (workers_.size() > 1) queue.flush();
    turn.paused = plan.segments()[turn.segment++].exchange.has_value();
    moved = true;
  }
  if (moved || turns.empty() || !turns.front().paused) return moved;

  std::vector<PausedPlan> paused;
  const plan::Executable& first = workers_.front().plan.stage(stage);
  const ir::Exchange exchange = *first.segments()[turns.front().segment - 1].exchange;
  for (Turn& turn : turns) {
    paused.push_back(
        {replicas_.all[turn.replica][stage].queue, workers_[turn.replica].plan.stage(stage).buffer(exchange.value)});
    paused.back().queue.finish();
    turn.paused = false;
  }
  const Stopwatch exposed;
  exchange_statistics(exchange.merge, first.graph().values[exchange.value].count, paused, *job_.communicator);
  statistics_seconds_ += exposed.seconds();
  return true;
}

void TrainStep::release_buckets(int stage, int first, int end) {
  const bool is_final = turns_.front().index + 1 == turns_of(turns_.front().replica);
  for (int bucket = first; bucket < end; ++bucket) {
    for (const Turn& turn : turns_) reducer_.set_aside(turn.replica, turn.index, stage, bucket);
    if (is_final) reducer_.hand_over(stage, bucket);
  }
}

void TrainStep::update() {
  for (ReplicaWork& work : workers_) work.update->enqueue(job_.timeline);
}

void TrainStep::set_state(const ir::StepState& state) const {
  for (const ReplicaWork& work : workers_) work.update->set_state(state);
}

void TrainStep::turn_on_timeline() const {
  for (int replica = 0; replica < std::ssize(workers_); ++replica) {
    for (int stage = 0; stage < replicas_.cuts.stages; ++stage) {
      std::string name = "replica " + std::to_string(job_.topology.first_replica + replica);
      if (replicas_.cuts.stages > 1) name += " stage " + std::to_string(stage);
      job_.timeline.add_track(name + " compute", replicas_.all[replica][stage].queue);
      job_.timeline.add_track(name + " transfer out", reducer_.side_queues(replica, stage).outgoing);
      job_.timeline.add_track(name + " transfer in", reducer_.side_queues(replica, stage).incoming);
    }
  }
}

uint64_t TrainStep::device_bytes() const {
  uint64_t fullest = 0;
  for (int replica = 0; replica < std::ssize(workers_); ++replica) {
    const ReplicaWork& work = workers_[replica];
    for (int stage = 0; stage < replicas_.cuts.stages; ++stage) {
      const plan::DeviceParameters& parameters = replicas_.all[replica][stage].parameters;
      const uint64_t bytes = parameter_bytes(parameters.layout, parameters.storage_type) +
                             work.plan.device_bytes(stage) + replicas_.all[replica][stage].optimizer->device_bytes +
                             reducer_.device_bytes(replica, stage);
      fullest = std::max(fullest, bytes + (stage == 0 ? prefetchers_[replica].feed().device_bytes() : 0));
    }
  }
  return fullest;
}

size_t TrainStep::launch_count() const {
  const ReplicaWork& work = workers_.front();
  const size_t turns = run_of(0).size();
  size_t launches = reducer_.launch_count() + turns * prefetchers_[0].feed().launch_count();
  for (int stage = 0; stage < replicas_.cuts.stages; ++stage) {
    launches += turns * work.plan.stage(stage).launch_count() + work.update->of_stage(stage).launch_count();
  }
  return launches;
}

}  // namespace convoy::parallel
