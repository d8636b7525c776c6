#pragma once

#include "parallel/reduce/reducer.hpp"
#include "parallel/replica/replica_update.hpp"
#include "parallel/step/inspection.hpp"
#include "parallel/step/prefetchers.hpp"

namespace convoy::parallel {

// Lets a caller take part in a step. Replicas are numbered within the rank, and `turn` counts a replica's
// micro-batches.
class StepHooks {
 public:
  virtual ~StepHooks() = default;
  virtual void after_delivery(int /*replica*/, int /*turn*/) {}
  virtual void after_backward(int /*replica*/, int /*turn*/, int /*stage*/) {}
};

// A planned training step on this rank's replicas.
//
// In a pipeline, tick t runs micro-batch t forward through all stages, and each stage then runs backward the one that
// has come back to it. A stage keeps only the inputs of those on their way, and repeats their forward pass.
class TrainStep {
 public:
  struct Shape {
    int micro_batch = 0;
    bool keeps_outputs = false;
  };

  // Collective.
  TrainStep(JobContext& job, const Replicas& replicas, Shape shape);
  ~TrainStep();

  const Shape& shape() const { return shape_; }
  const Replicas& replicas() const { return replicas_; }
  const ReplicaPlan& plan(int replica) const { return workers_[replica].plan; }
  Run run_of(int replica) const { return assignment_[job_.topology.first_replica + replica]; }

  void attach(const std::shared_ptr<const data::Dataset>& dataset, const data::FeedOptions& options,
              DatasetLifetime lifetime);
  void detach();
  // Starts loading for these steps, which must then be computed in order.
  void expect_steps(const Epochs& epochs, int64_t first, int64_t last);
  // As Assigner::adopt. If it returns true, call expect_steps again.
  bool adopt_speeds(const std::vector<double>& seconds_each);
  const std::vector<double>& seconds_each() const { return assigner_.seconds_each(); }

  // A step is these three. Only the second waits, and only among several ranks or platforms.
  void compute(const Batch& batch, const ir::StepState& state, StepHooks& hooks, Inspection* inspection);
  ControlFlags finish_allreduce(const std::function<ControlFlags()>& my_flags) { return reducer_.finish(my_flags); }
  void update();

  void set_state(const ir::StepState& state) const;  // for an update apart from compute()
  void turn_on_timeline() const;

  double data_seconds() const { return data_seconds_; }
  double communication_seconds() const { return reducer_.exposed_seconds() + statistics_seconds_; }
  uint64_t device_bytes() const;  // on this rank's fullest device
  size_t launch_count() const;    // of this rank's first replica, in the latest step

 private:
  struct Progress {
    size_t backward_from = 0;       // the first segment of backward
    std::vector<int> buckets_done;  // the leading buckets that are finished before each segment
    int forwarded = -1;             // the turn whose activations it holds
  };
  struct ReplicaWork {
    ReplicaPlan plan;
    std::vector<Progress> stages;
    std::optional<ReplicaUpdate> update;
  };
  struct Turn {
    int replica = 0, index = 0;
    size_t segment = 0, end = 0;
    bool paused = false;
  };

  static Progress progress_of(const plan::Executable& plan);
  int turns_of(int replica) const { return std::max(run_of(replica).size(), 1); }
  void assign(const Batch& batch);
  void run_tick(std::span<const Turn> ticks);
  void select_turns(std::span<const Turn> ticks, int lag);
  void run_forward(int stage);
  void run_backward(int stage);
  void aim(Turn& turn, int stage, Pass pass) const;
  bool advance(int stage, std::span<Turn> turns, bool again);
  void release_buckets(int stage, int first, int end);

  JobContext& job_;
  const Replicas& replicas_;
  const Shape shape_;
  Assigner assigner_;
  Reducer reducer_;
  std::vector<ReplicaWork> workers_;
  Prefetchers prefetchers_;
  Epochs epochs_;
  int64_t assigned_samples_ = -1;
  Assignment assignment_;
  std::vector<Turn> early_ticks_, ticks_, turns_;
  ir::StepState state_;
  StepHooks* hooks_ = nullptr;
  Inspection* inspection_ = nullptr;
  double data_seconds_ = 0, statistics_seconds_ = 0;
};

}  // namespace convoy::parallel
