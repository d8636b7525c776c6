#pragma once

#include "parallel/step/prefetchers.hpp"
#include "parallel/step/reports.hpp"

namespace convoy::parallel {

// The inference plan on this rank's replicas. The job's replicas share out a dataset, so every call is collective.
class Evaluator {
 public:
  Evaluator(JobContext& job, const Replicas& replicas, int capacity, uint64_t spare_bytes);
  ~Evaluator();

  int capacity() const { return assigner_.micro_batch(); }

  const ReplicaPlan& plan() const { return workers_.front().plan; }
  const data::Feed& feed() const { return prefetchers_[0].feed(); }
  uint64_t device_bytes() const;  // of the plan, on the fullest device

  // predict() folds and packs the weights once, and again only after this. evaluate() always does.
  void note_new_weights() { is_prepared_ = false; }

  void attach(const std::shared_ptr<const data::Dataset>& dataset, DatasetLifetime lifetime);
  void detach();
  // As Assigner::adopt, for the attached dataset. Scores are summed in sample order, so no assignment changes a result.
  void adopt_speeds(const std::vector<double>& seconds_each);
  // Empty if `wants_stop`, which is polled, cut it short on any rank.
  std::optional<Evaluation> evaluate(const std::function<bool()>& wants_stop);
  // A skipped sample's outputs are NaN.
  std::vector<float> predict();

 private:
  struct Result {
    std::span<float> values;
    size_t width = 0;  // of one sample
    std::vector<int64_t> indices;
    runtime::Event done;
  };
  struct ReplicaWork {
    ReplicaPlan plan;
    runtime::PinnedMemory memory;
    std::array<Result, 2> results;  // the host takes one while the device makes the other
  };
  using Consumer = std::function<void(int replica, int64_t index, std::span<const float> values)>;

  void prepare();
  void enqueue(int replica, int turn, ir::ValueId wanted);
  void consume(int replica, int turn, const Consumer& consumer);
  bool run(int64_t samples, ir::ValueId wanted, const Consumer& consumer, const std::function<bool()>& wants_stop);

  JobContext& job_;
  const Replicas& replicas_;
  Assigner assigner_;
  const uint64_t spare_bytes_;
  const size_t width_;
  std::vector<ReplicaWork> workers_;
  Prefetchers prefetchers_;
  std::shared_ptr<const data::Dataset> dataset_;
  bool is_warm_ = false, is_prepared_ = false;
};

}  // namespace convoy::parallel
