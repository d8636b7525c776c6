#pragma once

#include "core/base/log.hpp"
#include "core/data/dataset.hpp"
#include "launcher/run/locked_folder.hpp"
#include "launcher/run/record.hpp"
#include "parallel/checkpoint/checkpoint.hpp"
#include "parallel/comm/communicator.hpp"
#include "parallel/train/reports.hpp"

namespace convoy::launcher {

// The settings that tell one run from another. Data and weights count by content, so a project may move.
config::Settings run_identity(const config::Experiment& experiment, const data::Splits& data);

// Whether a run folder holds checkpoints or a finished model of a run on this training set. Collective.
bool holds_run_on(const std::filesystem::path& run, const data::Dataset& train, parallel::Communicator& ranks);

// The folder `experiment.output`, locked while this lives. Its writes are ordered so that a kill between any two
// leaves a folder that the same command carries on from. A run is finished when it has a model.safetensors.
class RunFolder {
 public:
  // Changes nothing that was there. Throws base::InputError if another job has the folder, if it holds another run
  // and `overwrite` is false, or if a file that Convoy did not write is in the way.
  RunFolder(config::Experiment experiment, config::Settings identity, bool overwrite, base::Log log);

  // Every write goes through this path; see LockedFolder.
  const std::filesystem::path& path() const { return path_; }
  bool was_deleted() const { return lock_.was_deleted(); }
  bool is_finished() const { return finished_; }

  // Just before training: removes what is to be overwritten.
  void prepare() const;

  // Throws base::InputError if the checkpoint is of another run. It stands in for the record where that is missing.
  void check_checkpoint(const parallel::Checkpoint& checkpoint);

  // Once the trainer has found its checkpoint: records the settings. Throws base::InputError if the run cannot go on.
  void begin(const parallel::JobReport& job, int64_t steps_done);

  // For reports: records why this start stopped short, if it has begun and the folder can still be written.
  void note_ending(const std::string& reason) const;

 private:
  bool holds_progress() const;
  void refuse_files_in_the_way() const;
  void refuse_to_overwrite_inputs() const;
  std::vector<config::SettingChange> allowed_changes(const config::RunRecord& record) const;
  [[noreturn]] void refuse(const std::string& reason) const;

  config::Experiment experiment_;
  config::Settings identity_;
  base::Log log_;
  LockedFolder lock_;
  std::filesystem::path path_;
  std::optional<config::RunRecord> resumed_;
  std::vector<config::SettingChange> changes_;
  bool has_record_ = false, has_begun_ = false, finished_ = false;
};

}  // namespace convoy::launcher
