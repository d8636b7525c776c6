#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/config/choices.hpp"
#include "parallel/setup/replica_place.hpp"
#include "parallel/step/reports.hpp"

namespace convoy::parallel {

// What the job settled on.
struct JobReport {
  std::vector<ReplicaPlace> replicas;
  config::Precision precision = config::Precision::fp32;
  int micro_batch = 0;
  // Once training is planned, and among several replicas. Under auto, the reason is the verdict on each transport.
  std::string transport, transport_reason;
};

struct EpochReport {
  int epoch = 0;
  int64_t step = 0, train_samples = 0, skipped_samples = 0;
  double train_loss = 0, images_per_second = 0;
  std::optional<double> train_accuracy;
  std::optional<Evaluation> validation;
  bool best = false;  // by train.monitor, so far
  double data_seconds = 0, compute_seconds = 0, communication_seconds = 0;
  int slowest_rank = 0;
};

struct BenchReport {
  double images_per_second = 0, step_ms = 0;
  uint64_t device_bytes = 0;
  size_t launches_per_step = 0;
  std::map<std::string, double> reference_shares;  // of the forward and backward passes' time, by reference kernel
};

// Called on every rank with the same values, in order, on the thread that called fit(). Steps are reported a few late.
class Observer {
 public:
  virtual ~Observer() = default;
  // Before the first step. Anything recorded after `steps_done` steps and `epochs_done` epochs will be reported again.
  virtual void on_start(int64_t /*steps_done*/, int /*epochs_done*/, int64_t /*steps_per_epoch*/) {}
  virtual void on_step(const StepReport& /*report*/) {}
  virtual void on_epoch(const EpochReport& /*report*/) {}
  // Polled every step. True on any one rank stops all ranks at one step.
  virtual bool wants_stop() { return false; }
};

}  // namespace convoy::parallel
