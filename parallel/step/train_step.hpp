#pragma once

#include <deque>
#include <map>

#include "parallel/reduce/reducer.hpp"
#include "parallel/reduce/statistics.hpp"
#include "parallel/replica/replica_update.hpp"
#include "parallel/step/control_flags.hpp"
#include "parallel/step/gpu_turns.hpp"
#include "parallel/step/inspection.hpp"
#include "parallel/step/prefetchers.hpp"
#include "parallel/step/schedule.hpp"

namespace convoy::parallel {

// Lets a caller take part in a step. Replicas are numbered within the rank, and `turn` counts a replica's
// micro-batches. Each replica calls from its own launching thread.
class StepHooks {
 public:
  virtual ~StepHooks() = default;
  virtual void after_delivery(int /*replica*/, int /*turn*/) {}
  virtual void after_backward(int /*replica*/, int /*turn*/, int /*stage*/) {}
};

// A planned training step on this rank's replicas. Each replays its schedule on a thread of its own, since one thread
// cannot launch kernels as fast as several GPUs run them.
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
  Run run_of(int replica) const { return current_->first[job_.topology.first_replica + replica]; }

  void attach(const std::shared_ptr<const data::Dataset>& dataset, const data::FeedOptions& options,
              DatasetLifetime lifetime);
  void detach();
  // Starts loading for these steps, which must then be computed in order.
  void expect_steps(const Epochs& epochs, int64_t first, int64_t last);
  // As Assigner::adopt. If it returns true, call expect_steps again.
  bool adopt_speeds(const std::vector<double>& seconds_each);
  const std::vector<double>& seconds_each() const { return assigner_.seconds_each(); }

  // A step is these three. Only the second waits, and only among several replicas. Among several ranks it asks for
  // this rank's flags, and returns those that any rank has raised.
  void compute(const Batch& batch, const ir::StepState& state, StepHooks& hooks, Inspection* inspection);
  ControlFlags finish_allreduce(const std::function<ControlFlags()>& my_flags);
  // Where ranks take turns on a GPU, keeping the turn for the next compute() saves a switch. The others wait meanwhile,
  // so end it before anything collective.
  void update(bool keeps_gpu_turn = false);
  void end_gpu_turn();

  void set_state(const ir::StepState& state) const;  // for an update apart from compute()
  void turn_on_timeline() const;

  double data_seconds() const;
  double communication_seconds() const;
  uint64_t device_bytes() const;  // on this rank's fullest device
  size_t launch_count() const;    // of this rank's first replica, in the latest step

 private:
  struct ReplicaWork {
    ReplicaPlan plan;
    std::optional<ReplicaUpdate> update;
    size_t next_action = 0;
    double data_seconds = 0;
  };
  using Schedules = std::map<Assignment, std::vector<Schedule>>;  // by replica

  void assign(const Batch& batch);
  void begin_gpu_turn();
  void on_launching_threads(const std::function<void(int replica)>& work);
  void run_all_until_exchange();
  void run_until_exchange(int replica);
  void perform(int replica, const Action& action);
  void exchange_statistics();

  JobContext& job_;
  const Replicas& replicas_;
  const Shape shape_;
  Assigner assigner_;
  Reducer reducer_;
  std::optional<HostMutex> gpu_turns_;
  bool has_gpu_turn_ = false;
  FlagExchange flag_exchange_;
  std::vector<ReplicaWork> workers_;
  Prefetchers prefetchers_;
  Epochs epochs_;
  int64_t assigned_samples_ = -1;
  Schedules schedules_;
  Schedules::const_iterator current_;
  std::optional<StatisticsExchange> statistics_;
  std::deque<Worker> launching_threads_;  // for all replicas but the first, which has the caller's
  ir::StepState state_;
  StepHooks* hooks_ = nullptr;
  Inspection* inspection_ = nullptr;
};

}  // namespace convoy::parallel
