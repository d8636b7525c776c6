#include "parallel/step/train_step.hpp"

#include <algorithm>
#include <utility>

#include "core/layers/summary.hpp"
#include "core/plan/tools/profile.hpp"
#include "parallel/replica/memory_check.hpp"

namespace convoy::parallel {
namespace {

// It has twice the forward pass's arithmetic, and no whole model runs above two thirds of a device's peak.
double least_backward_milliseconds(const JobContext& job, const Replicas& replicas, int micro_batch) {
  const double flops = 2 * layers::summarize(job.network).flops * micro_batch;
  const Stage& stage = replicas.all.front().front();
  const double peak = plan::peak_flops_per_second(stage.device.abilities(), stage.parameters.storage_type, true);
  return peak > 0 ? 1000 * flops / (peak * 2 / 3) : 0;
}

}  // namespace

TrainStep::TrainStep(JobContext& job, const Replicas& replicas, Shape shape)
    : job_(job),
      replicas_(replicas),
      shape_(shape),
      assigner_(job.topology.replicas(), shape.micro_batch),
      reducer_(job, replicas, least_backward_milliseconds(job, replicas, shape.micro_batch)),
      gpu_turns_(gpu_turns_for(job)),
      flag_exchange_(*job.communicator),
      prefetchers_(job, replicas, assigner_) {
  const config::Experiment& experiment = job.experiment;
  layers::GraphOptions options = job.graph_options(shape.micro_batch, replicas.precision);
  options.keep_outputs = shape.keeps_outputs;
  const StagedGraph graph = split_graph(layers::training_graph(job.network, experiment.loss, options), replicas.cuts);
  workers_.reserve(replicas.all.size());
  for (const Replica& replica : replicas.all) {
    ReplicaWork& work =
        workers_.emplace_back(ReplicaWork{ReplicaPlan(replica, graph, job.plan_options(), ReplicaPlan::Use::training)});
    work.update.emplace(job, replica, work.plan);
    prefetchers_.add_plan(work.plan);
    if (workers_.size() > 1) launching_threads_.emplace_back();
  }
  const plan::Executable& first = workers_.front().plan.stage(0);
  size_t most_statistics = 0;
  for (const plan::Segment& segment : first.segments()) {
    if (segment.exchange)
      most_statistics = std::max<size_t>(most_statistics, first.graph().values[segment.exchange->value].count);
  }
  if (most_statistics > 0) statistics_.emplace(*job.communicator, job.topology, most_statistics);
}

TrainStep::~TrainStep() { replicas_.settle(); }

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
  const Assignment assignment = assigner_.assign(batch);
  reducer_.begin(assignment);
  const auto [entry, is_new] = schedules_.try_emplace(assignment);
  current_ = entry;
  assigned_samples_ = batch.samples;
  for (int replica = 0; is_new && replica < std::ssize(workers_); ++replica) {
    std::vector<StageOutline> stages;
    for (int stage = 0; stage < replicas_.cuts.stages; ++stage) {
      stages.push_back({workers_[replica].plan.stage(stage).segments(), reducer_.buckets(stage)});
    }
    entry->second.push_back(make_schedule(stages, run_of(replica).size(), job_.merges_statistics()));
  }
}

void TrainStep::compute(const Batch& batch, const ir::StepState& state, StepHooks& hooks, Inspection* inspection) {
  assign(batch);
  state_ = state;
  hooks_ = &hooks;
  inspection_ = inspection;
  begin_gpu_turn();
  for (size_t replica = 0; replica < workers_.size(); ++replica) {
    workers_[replica].next_action = 0;
    for (int stage = 0; stage < replicas_.cuts.stages; ++stage) {
      workers_[replica].plan.stage(stage).enqueue_prepare(replicas_.all[replica][stage].queue);
    }
  }
  run_all_until_exchange();
  while (workers_.front().next_action < current_->second.front().size()) {
    exchange_statistics();
    run_all_until_exchange();
  }
}

void TrainStep::on_launching_threads(const std::function<void(int replica)>& work) {
  try {
    int replica = 0;
    for (Worker& thread : launching_threads_) thread.post([&work, own = ++replica] { work(own); });
    work(0);
    for (Worker& thread : launching_threads_) thread.wait();
  } catch (...) {
    for (Worker& thread : launching_threads_) thread.settle();
    throw;
  }
}

void TrainStep::run_all_until_exchange() {
  if (inspection_ == nullptr) return on_launching_threads([this](int replica) { run_until_exchange(replica); });
  // An inspection adds up norms, in an order that must repeat.
  for (int replica = 0; replica < std::ssize(workers_); ++replica) run_until_exchange(replica);
}

void TrainStep::run_until_exchange(int replica) {
  const Schedule& schedule = current_->second[replica];
  size_t& next = workers_[replica].next_action;
  while (next < schedule.size() && schedule[next].kind != Action::Kind::exchange) perform(replica, schedule[next++]);
}

void TrainStep::perform(int replica, const Action& action) {
  ReplicaWork& work = workers_[replica];
  const plan::Executable& plan = work.plan.stage(action.stage);
  const runtime::Queue& queue = replicas_.all[replica][action.stage].queue;
  switch (action.kind) {
    case Action::Kind::load: {
      const double before = prefetchers_[replica].feed().starved_seconds();
      prefetchers_[replica].deliver(queue, state_);
      work.data_seconds += prefetchers_[replica].feed().starved_seconds() - before;
      if (replicas_.precision == config::Precision::fp16) {
        // The host runs ahead of the updates, so it does not know the scale.
        queue.copy(replicas_.all[replica][action.stage].optimizer->loss_factor(),
                   plan.buffer(plan.graph().state).slice(offsetof(ir::StepState, loss_scale), sizeof(float)),
                   sizeof(float));
      }
      return hooks_->after_delivery(replica, action.turn);
    }
    case Action::Kind::receive:
      return work.plan.receive(action.stage, action.pass, action.turn);
    case Action::Kind::compute:
    case Action::Kind::recompute:
      if (inspection_ == nullptr) return plan.enqueue_segment(queue, action.index, job_.timeline.launches(queue));
      return inspection_->run_segment(plan, queue, action.index, action.kind == Action::Kind::recompute);
    case Action::Kind::send:
      return work.plan.send(action.stage, action.pass, action.turn);
    case Action::Kind::end_backward:
      job_.watchdog.beat();
      return hooks_->after_backward(replica, action.turn, action.stage);
    case Action::Kind::release:
      return reducer_.release(replica, action.turn, action.stage, action.index);
    case Action::Kind::exchange:
      return;  // all replicas take it together
  }
}

void TrainStep::exchange_statistics() {
  std::vector<StatisticsExchange::Value> values;
  ir::Exchange exchange{};
  size_t count = 0;
  for (size_t replica = 0; replica < workers_.size(); ++replica) {
    const Action& action = current_->second[replica][workers_[replica].next_action++];
    const plan::Executable& plan = workers_[replica].plan.stage(action.stage);
    exchange = *plan.segments()[action.index].exchange;
    count = plan.graph().values[exchange.value].count;
    values.push_back({replicas_.all[replica][action.stage].queue, plan.buffer(exchange.value)});
  }
  statistics_->run(exchange.merge, count, values);
}

ControlFlags TrainStep::finish_allreduce(const std::function<ControlFlags()>& my_flags) {
  end_gpu_turn();
  return flag_exchange_.around([this] { reducer_.finish(); }, my_flags);
}

void TrainStep::begin_gpu_turn() {
  if (gpu_turns_ && !std::exchange(has_gpu_turn_, true)) gpu_turns_->lock();
}

void TrainStep::end_gpu_turn() {
  if (!std::exchange(has_gpu_turn_, false)) return;
  replicas_.all.front().front().queue.finish();
  gpu_turns_->unlock();
}

void TrainStep::update(bool keeps_gpu_turn) {
  begin_gpu_turn();
  on_launching_threads([this](int replica) { workers_[replica].update->enqueue(job_.timeline); });
  if (!keeps_gpu_turn) end_gpu_turn();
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
      job_.timeline.add_track(name + " transfer out", reducer_.endpoint(replica, stage).outgoing);
      job_.timeline.add_track(name + " transfer in", reducer_.endpoint(replica, stage).incoming);
    }
  }
}

double TrainStep::data_seconds() const {
  return std::ranges::max_element(workers_, {}, &ReplicaWork::data_seconds)->data_seconds;
}

double TrainStep::communication_seconds() const {
  return reducer_.exposed_seconds() + (statistics_ ? statistics_->exposed_seconds() : 0);
}

uint64_t TrainStep::device_bytes() const {
  uint64_t fullest = 0;
  for (int replica = 0; replica < std::ssize(workers_); ++replica) {
    const ReplicaWork& work = workers_[replica];
    for (int stage = 0; stage < replicas_.cuts.stages; ++stage) {
      const plan::DeviceParameters& parameters = replicas_.all[replica][stage].parameters;
      const uint64_t bytes = parameter_bytes(job_, parameters.layout, parameters.storage_type) +
                             work.update->of_stage(stage).device_bytes() + work.plan.device_bytes(stage) +
                             replicas_.all[replica][stage].optimizer->device_bytes +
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
