#include "launcher/run/folder.hpp"

#include <fmt/core.h>

#include <thread>

#include "core/base/files.hpp"
#include "core/base/text.hpp"
#include "launcher/config/settings.hpp"
#include "launcher/job.hpp"
#include "launcher/run/file_names.hpp"
#include "parallel/checkpoint/checkpoint_folder.hpp"

namespace convoy::launcher {
namespace {

namespace fs = std::filesystem;

constexpr const char* result_files[] = {run_files::final_model, run_files::best_model, run_files::config,
                                        run_files::metrics,     run_files::events,     run_files::confusion,
                                        run_files::trace,       run_files::report};

std::string describe_samples(const data::Dataset& dataset) {
  return fmt::format("{} samples with hash {:016x}", dataset.info().samples, dataset.info().fingerprint);
}

bool is_filled(const fs::path& path) { return fs::exists(path) && !fs::is_empty(path); }

bool has_checkpoints(const fs::path& run) { return !parallel::list_checkpoints(run / run_files::checkpoints).empty(); }

}  // namespace

config::Settings run_identity(const config::Experiment& experiment, const data::Splits& data) {
  config::Settings settings = settings_of(experiment);
  std::erase_if(settings, [](const auto& setting) { return role_of(setting.first) == Role::location; });
  settings["data.train"] = describe_samples(*data.train);
  if (data.val) settings["data.val"] = describe_samples(*data.val);
  if (const std::string& weights = experiment.model.weights; !weights.empty()) {
    settings["model.weights"] = fmt::format("a file with hash {:016x}", base::hash_bytes(base::read_file(weights)));
  }
  return settings;
}

bool holds_run_on(const fs::path& run, const data::Dataset& train, parallel::Communicator& ranks) {
  if (auto checkpoint = parallel::load_newest_checkpoint(run / run_files::checkpoints, ranks, {})) {
    return checkpoint->settings["data.train"] == describe_samples(train);
  }
  return describe_samples(train) == parallel::on_first_rank(ranks, [&] {
           auto record =
               fs::exists(run / run_files::final_model) ? read_run_record(run / run_files::record) : std::nullopt;
           return record ? record->asked["data.train"] : "";
         });
}

RunFolder::RunFolder(config::Experiment experiment, config::Settings identity, bool overwrite, base::Log log)
    : experiment_(std::move(experiment)),
      identity_(std::move(identity)),
      log_(std::move(log)),
      path_(experiment_.output) {
  lock();
  std::optional<RunRecord> record = read_run_record(path_ / run_files::record);
  if (!record) {
    refuse_files_in_the_way();
    record =
        RunRecord{.asked = identity_};  // any checkpoints were copied here, and the trainer compares their own settings
  }
  if (overwrite || record->asked.empty() || !holds_progress()) {
    refuse_to_overwrite_inputs();
  } else {
    resumed_ = record;
    compare_with_record();
  }
}

void RunFolder::lock() {
  try {
    fs::create_directories(path_);
    lock_.emplace(path_ / run_files::lock);
  } catch (const fs::filesystem_error& error) {
    throw base::InputError(
        fmt::format("output: the folder {} cannot be made: {}", path_.string(), error.code().message()));
  } catch (const base::RunError& error) {
    throw base::InputError(fmt::format("output: {}", error.what()));
  }
  // The ranks of a killed job may outlive their launcher by a moment.
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(2);
  AppendedFile::Lock result{};
  while ((result = lock_->try_lock()) == AppendedFile::Lock::held_by_another) {
    if (std::chrono::steady_clock::now() > deadline) {
      throw base::InputError(
          fmt::format("{}: is in use by another job; wait for it to end, or choose another --output", path_.string()));
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
  if (result == AppendedFile::Lock::unsupported) {
    log_.warning(fmt::format("{}: this file system has no locks, so start only one job here", path_.string()));
  }
}

bool RunFolder::holds_progress() const {
  return is_filled(path_ / run_files::metrics) || has_checkpoints(path_) || fs::exists(path_ / run_files::final_model);
}

void RunFolder::refuse_files_in_the_way() const {
  for (const char* name : result_files) {
    if (!fs::exists(fs::symlink_status(path_ / name))) continue;
    throw base::InputError(fmt::format(
        "{}: is in the way, and there is no {} to show that it is Convoy's; move it, or choose another --output",
        (path_ / name).string(), run_files::record));
  }
}

void RunFolder::refuse_to_overwrite_inputs() const {
  const fs::path weights = experiment_.model.weights;
  std::error_code missing;
  const auto is_same = [&](const fs::path& a, const char* name) { return fs::equivalent(a, path_ / name, missing); };
  if (is_same(weights, run_files::final_model) || is_same(weights, run_files::best_model) ||
      is_same(weights.parent_path(), run_files::checkpoints)) {
    throw base::InputError("model.weights: --overwrite would remove this file; copy it, or choose another --output");
  }
}

void RunFolder::compare_with_record() {
  constexpr size_t most_named = 6;
  changes_ = find_changes(*resumed_, identity_);
  std::vector<std::string> refused;
  bool moves_the_end = false;
  for (const SettingChange& change : changes_) {
    const Role role = role_of(change.key);
    if (role == Role::arithmetic || role == Role::location) refused.push_back(change.describe());
    moves_the_end |= change.key == "train.epochs" || change.key.starts_with("train.early_stopping");
  }
  if (refused.size() > most_named) {
    refused[most_named] = fmt::format("and {} more", refused.size() - most_named);
    refused.resize(most_named + 1);
  }
  if (!refused.empty()) refuse("holds another run: " + base::join(refused, "; "));
  finished_ = fs::exists(path_ / run_files::final_model) && !moves_the_end;
}

void RunFolder::refuse(const std::string& reason) const {
  throw base::InputError(
      fmt::format("{}: {}. Choose another --output, or start afresh with --overwrite", path_.string(), reason));
}

void RunFolder::prepare() const {
  if (!resumed_) {
    write_run_record(path_ / run_files::record, {});
    for (const char* name : result_files) fs::remove(path_ / name);
    parallel::remove_checkpoints(path_ / run_files::checkpoints);
  }
  for (const fs::directory_entry& entry : fs::directory_iterator(path_)) {
    if (base::is_partial_file(entry)) fs::remove(entry);
  }
}

void RunFolder::begin(const parallel::JobReport& job, int64_t steps_done) const {
  if (steps_done == 0 && fs::exists(path_ / run_files::final_model)) {
    refuse("train.epochs cannot be changed: this finished run has no checkpoint to go on from");
  }
  for (const SettingChange& change : changes_) log_.notice(change.describe());

  RunRecord record{
      identity_,
      {{"train.precision", precision_name(job.precision)}, {"train.micro_batch", std::to_string(job.micro_batch)}}};
  if (resumed_) {
    // What the first start left open stays open, so that its command still resumes.
    for (const auto& settled : record.settled) record.asked.erase(settled.first);
    for (const auto& asked : resumed_->asked) {
      if (record.settled.contains(asked.first)) record.asked.insert(asked);
    }
  }
  config::Experiment resolved = experiment_;
  resolved.train.precision = job.precision;
  resolved.train.micro_batch = job.micro_batch;
  fs::remove(path_ / run_files::final_model);
  write_run_record(path_ / run_files::record, record);
  base::write_atomically(path_ / run_files::config, experiment_yaml(resolved));
}

}  // namespace convoy::launcher
