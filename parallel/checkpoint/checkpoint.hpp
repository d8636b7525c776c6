#pragma once

// A run's whole state, and its file. docs/reliability.md describes the format.

#include <filesystem>

#include "core/base/named_tensors.hpp"
#include "core/config/experiment.hpp"
#include "core/ir/step_state.hpp"

namespace convoy::parallel {

struct EpochTimes {
  double whole = 0, data = 0, communication = 0;  // seconds

  bool operator==(const EpochTimes&) const = default;
};

struct RunProgress {
  int64_t steps_done = 0;
  int epochs_done = 0;  // validated and reported, so it may lag a step that ended an epoch
  int32_t updates = 0;  // steps that were applied

  // Of the epoch under way.
  int64_t samples = 0, applied_samples = 0;
  double loss_sum = 0, correct = 0;
  EpochTimes times;

  int best_epoch = 0;  // 0: none yet
  double best_accuracy = 0, best_loss = 0;

  std::vector<int32_t> missed_updates;  // by optimizer group: the updates that came before its start_epoch
  ir::LossScale loss_scale;             // only fp16 uses it

  bool operator==(const RunProgress&) const = default;
};

struct Checkpoint {
  RunProgress progress;
  config::Precision precision = config::Precision::fp32;
  int micro_batch = 0;
  std::string transport;  // empty for a job of one replica
  std::string kernel_choices;
  config::Settings settings;                 // the caller's, by which it knows its run
  std::map<std::string, std::string> model;  // formats::stored_metadata; written, but not read back
  base::NamedTensors weights;
  base::NamedTensors optimizer;  // named as "momentum/0.weight"
};

// Atomically. Throws base::RunError.
void write_checkpoint(const std::filesystem::path& path, Checkpoint checkpoint);

class DamagedCheckpoint : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Throws DamagedCheckpoint, or base::InputError for a newer version's file. Messages start with `label`.
Checkpoint parse_checkpoint(std::string_view bytes, const std::string& label);

}  // namespace convoy::parallel
