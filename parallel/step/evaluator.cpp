#include "parallel/step/evaluator.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "parallel/comm/bytes.hpp"
#include "parallel/step/scoring.hpp"

namespace convoy::parallel {

Evaluator::Evaluator(JobContext& job, const Replicas& replicas, int capacity, uint64_t spare_bytes)
    : job_(job),
      replicas_(replicas),
      assigner_(job.topology.replicas(), capacity),
      spare_bytes_(spare_bytes),
      width_(layers::output_shape(job.network).count()),
      prefetchers_(job, replicas, assigner_) {
  const StagedGraph graph = split_graph(
      layers::inference_graph(job.network, job.graph_options(capacity, replicas.precision), job.experiment.loss.type),
      replicas.cuts);
  const ir::Graph& last = graph.graphs.back();
  const auto floats = static_cast<size_t>(std::max(last.values[last.outputs].count, last.values[last.scores].count));
  workers_.reserve(replicas.all.size());
  for (const Replica& replica : replicas.all) {
    ReplicaWork& work =
        workers_.emplace_back(ReplicaWork{ReplicaPlan(replica, graph, job.plan_options(), ReplicaPlan::Use::inference),
                                          replica.back().device.allocate_pinned(2 * floats * sizeof(float))});
    for (size_t i = 0; i < 2; ++i) work.results[i].values = as_floats(work.memory.bytes()).subspan(i * floats, floats);
    prefetchers_.add_plan(work.plan);
  }
}

Evaluator::~Evaluator() { replicas_.settle(); }

void Evaluator::attach(const std::shared_ptr<const data::Dataset>& dataset, DatasetLifetime lifetime) {
  const Watchdog::Watch watching = job_.watch_building();
  dataset_ = dataset;
  data::FeedOptions options = feed_options(job_, replicas_.precision, capacity(), spare_bytes_);
  options.predicts = lifetime == DatasetLifetime::call;
  options.with_labels = !dataset->info().target.is_label();  // inputs to predict have no masks
  prefetchers_.attach(dataset, options, lifetime);
  // Drivers finish compiling at the first launch.
  if (!std::exchange(is_warm_, true)) run(0, workers_.front().plan.last_stage().graph().outputs, nullptr, nullptr);
}

void Evaluator::detach() {
  prefetchers_.detach();
  dataset_.reset();
}

void Evaluator::adopt_speeds(const std::vector<double>& seconds_each) {
  assigner_.adopt(seconds_each, {.samples = dataset_->info().samples});
}

uint64_t Evaluator::device_bytes() const {
  uint64_t most = 0;
  for (int stage = 0; stage < replicas_.cuts.stages; ++stage) most = std::max(most, plan().device_bytes(stage));
  return most;
}

void Evaluator::prepare() {
  for (size_t replica = 0; replica < workers_.size() && !is_prepared_; ++replica) {
    for (int stage = 0; stage < replicas_.cuts.stages; ++stage) {
      workers_[replica].plan.stage(stage).enqueue_prepare(replicas_.all[replica][stage].queue);
    }
  }
  is_prepared_ = true;
}

void Evaluator::enqueue(int replica, int turn, ir::ValueId wanted) {
  ReplicaWork& work = workers_[replica];
  const Replica& stages = replicas_.all[replica];
  Result& result = work.results[turn % 2];
  const std::span<const int64_t> indices = prefetchers_[replica].deliver(stages.front().queue, {});
  result.indices.assign(indices.begin(), indices.end());
  for (int stage = 0; stage < std::ssize(stages); ++stage) {
    work.plan.receive(stage, Pass::forward, turn);
    work.plan.stage(stage).enqueue_all(stages[stage].queue);
    work.plan.send(stage, Pass::forward, turn);
  }
  const ir::Graph& graph = work.plan.last_stage().graph();
  result.width = graph.values[wanted].count / graph.samples;
  stages.back().queue.read(work.plan.last_stage().buffer(wanted), 0,
                           std::as_writable_bytes(result.values.first(indices.size() * result.width)), &result.done);
  stages.back().queue.flush();
}

void Evaluator::consume(int replica, int turn, const Consumer& consumer) {
  const Result& result = workers_[replica].results[turn % 2];
  result.done.wait();
  job_.watchdog.beat();
  for (size_t i = 0; i < result.indices.size(); ++i) {
    consumer(replica, result.indices[i], result.values.subspan(i * result.width, result.width));
  }
}

bool Evaluator::run(int64_t samples, ir::ValueId wanted, const Consumer& consumer,
                    const std::function<bool()>& wants_stop) {
  const Epochs whole{samples, samples};
  const int64_t step = samples > 0 ? 1 : 0;
  const Assignment assignment = assigner_.assign(whole.batch_of(step));
  const auto runs = std::span(assignment).subspan(job_.topology.first_replica, workers_.size());
  prefetchers_.restart(whole, step, step);
  prepare();
  const int most_turns = std::ranges::max(runs, {}, &Run::size).size();
  for (int turn = 0; turn <= most_turns; ++turn) {
    if (wants_stop && wants_stop()) return false;
    for (int replica = 0; replica < std::ssize(runs); ++replica) {
      if (turn < runs[replica].size()) enqueue(replica, turn, wanted);
    }
    for (int replica = 0; replica < std::ssize(runs); ++replica) {
      if (turn > 0 && turn <= runs[replica].size()) consume(replica, turn - 1, consumer);
    }
  }
  return true;
}

std::optional<Evaluation> Evaluator::evaluate(const std::function<bool()>& wants_stop) {
  const Watchdog::Watch watching = job_.watch("evaluating");
  note_new_weights();
  const config::LossSpec& loss = job_.experiment.loss;
  const ir::Graph& graph = workers_.front().plan.last_stage().graph();
  const bool takes_outputs = loss.type != config::LossType::cross_entropy && graph.labels == ir::no_value;
  Scorer scorer(loss, layers::output_shape(job_.network), *dataset_, workers_.size());
  const bool whole = job_.in_step_with_others([&] {
    return run(dataset_->info().samples, takes_outputs ? graph.outputs : graph.scores,
               std::bind_front(&Scorer::add, &scorer), wants_stop);
  });
  if (on_any_rank(*job_.communicator, !whole)) return std::nullopt;
  return scorer.summarize(*job_.communicator);
}

std::vector<float> Evaluator::predict() {
  const Watchdog::Watch watching = job_.watch("predicting");
  const Batch whole{.samples = dataset_->info().samples};
  if (whole.samples == 0) return {};
  const Assignment assignment = assigner_.assign(whole);
  const int first_replica = job_.topology.first_replica;
  const int64_t first = whole.micro_batch(assignment[first_replica].first, capacity()).first;
  const int64_t end = whole.micro_batch(assignment[first_replica + workers_.size() - 1].end, capacity()).first;
  std::vector<float> outputs((end - first) * width_, NAN);
  const Consumer keep = [&](int /*replica*/, int64_t index, std::span<const float> values) {
    std::copy(values.begin(), values.end(), &outputs[(index - first) * width_]);
  };
  job_.in_step_with_others(
      [&] { run(whole.samples, workers_.front().plan.last_stage().graph().outputs, keep, nullptr); });
  return gather_values(*job_.communicator, outputs);
}

}  // namespace convoy::parallel
