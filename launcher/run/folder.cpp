#include "launcher/run/folder.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/files.hpp"
#include "core/base/text.hpp"
#include "core/base/version.hpp"
#include "launcher/config/layer_keys.hpp"
#include "launcher/job.hpp"
#include "launcher/run/file_names.hpp"
#include "parallel/checkpoint/checkpoint_folder.hpp"

namespace convoy::launcher {
namespace {

namespace fs = std::filesystem;

constexpr const char* result_files[] = {
    run_files::final_model, run_files::best_model, run_files::config, run_files::metrics, run_files::events,
    run_files::confusion,   run_files::overlays,   run_files::trace,  run_files::report,  run_files::mistakes};

std::string describe_samples(const data::Dataset& dataset) {
  return fmt::format("{} samples with hash {:016x}", dataset.info().samples, dataset.info().fingerprint);
}

std::string describe_file(const std::string& path) {
  return fmt::format("a file with hash {:016x}", base::hash_bytes(base::read_file(path)));
}

config::Settings settled_settings(config::Precision precision, int micro_batch) {
  return {{"train.precision", precision_name(precision)}, {"train.micro_batch", std::to_string(micro_batch)}};
}

bool is_filled(const fs::path& path) { return fs::exists(path) && !fs::is_empty(path); }

bool has_checkpoints(const fs::path& run) { return !parallel::list_checkpoints(run / run_files::checkpoints).empty(); }

}  // namespace

config::Settings run_identity(const config::Experiment& experiment, const data::Splits& data) {
  config::Settings settings = config::settings_of(experiment, layer_catalog());
  std::erase_if(settings, [](const auto& setting) { return config::role_of(setting.first) == config::Role::location; });
  settings["data.train"] = describe_samples(*data.train);
  if (data.val) settings["data.val"] = describe_samples(*data.val);
  // Crops are cut from what the cache keeps, so it counts whether there is one, though not where.
  const auto crops = [](const config::AugmentSpec& step) {
    return step.type == config::AugmentType::random_resized_crop;
  };
  if (!experiment.data.cache.empty() && std::ranges::any_of(experiment.data.augment, crops))
    settings["data.cache"] = "set";
  if (!experiment.model.weights.empty()) settings["model.weights"] = describe_file(experiment.model.weights);
  if (!experiment.model.onnx.empty()) settings["model.onnx"] = describe_file(experiment.model.onnx);
  return settings;
}

bool holds_run_on(const fs::path& run, const data::Dataset& train, parallel::Communicator& ranks) {
  if (auto checkpoint = parallel::load_newest_checkpoint(run / run_files::checkpoints, ranks, {})) {
    return checkpoint->settings["data.train"] == describe_samples(train);
  }
  const auto finished_on = [&] {
    auto record = fs::exists(run / run_files::final_model) ? read_run_record(run / run_files::record) : std::nullopt;
    return record ? record->asked["data.train"] : "";
  };
  return parallel::on_first_rank(ranks, finished_on) == describe_samples(train);
}

RunFolder::RunFolder(config::Experiment experiment, config::Settings identity, bool overwrite, base::Log log)
    : experiment_(std::move(experiment)),
      identity_(std::move(identity)),
      log_(std::move(log)),
      lock_(experiment_.output, log_),
      path_(lock_.path()) {
  std::optional<config::RunRecord> record = read_run_record(path_ / run_files::record);
  has_record_ = record.has_value();
  if (!record) {
    refuse_files_in_the_way();
    record = {.asked = identity_};  // any checkpoints were copied here, and check_checkpoint will see them
  }
  if (overwrite || record->asked.empty() || !holds_progress()) {
    refuse_to_overwrite_inputs();
    return;
  }
  resumed_ = record;
  changes_ = allowed_changes(*record);
  const auto moves_the_end = [](const config::SettingChange& change) {
    return change.key == "train.epochs" || change.key.starts_with("train.early_stopping");
  };
  finished_ = fs::exists(path_ / run_files::final_model) && std::ranges::none_of(changes_, moves_the_end);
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

std::vector<config::SettingChange> RunFolder::allowed_changes(const config::RunRecord& record) const {
  constexpr size_t most_named = 6;
  std::vector<config::SettingChange> changes = config::find_changes(record, identity_, experiment_, layer_catalog());
  std::vector<std::string> refused;
  for (const config::SettingChange& change : changes) {
    if (!change.may_resume()) refused.push_back(change.describe());
  }
  if (refused.size() > most_named) {
    refused[most_named] = fmt::format("and {} more", refused.size() - most_named);
    refused.resize(most_named + 1);
  }
  if (!refused.empty()) refuse("holds another run: " + base::join(refused, "; "));
  return changes;
}

void RunFolder::check_checkpoint(const parallel::Checkpoint& checkpoint) {
  config::RunRecord saved{checkpoint.settings, settled_settings(checkpoint.precision, checkpoint.micro_batch)};
  if (!has_record_) {
    changes_ = allowed_changes(saved);
    resumed_ = std::move(saved);
    return;
  }
  // Only the record knows whether the first start left the micro-batch open, and it has been compared.
  saved.asked.erase("train.micro_batch");
  if (const auto given = identity_.find("train.micro_batch"); given != identity_.end()) saved.asked.insert(*given);
  allowed_changes(saved);
}

void RunFolder::refuse(const std::string& reason) const {
  throw base::InputError(
      fmt::format("{}: {}. Choose another --output, or start afresh with --overwrite", experiment_.output, reason));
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

void RunFolder::begin(const parallel::JobReport& job, int64_t steps_done) {
  if (steps_done == 0 && fs::exists(path_ / run_files::final_model)) {
    refuse("train.epochs cannot be changed: this finished run has no checkpoint to go on from");
  }
  for (const config::SettingChange& change : changes_) log_.notice(change.describe());

  config::RunRecord record{identity_, settled_settings(job.precision, job.micro_batch)};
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
  write_run_record(path_ / run_files::record, record,
                   {{"version", base::version()},
                    {"replicas", replicas_as_json(job.replicas)},
                    {"transport", job.transport.empty() ? "none" : job.transport}});
  base::write_atomically(path_ / run_files::config, experiment_yaml(resolved));
  has_begun_ = true;
}

void RunFolder::note_ending(const std::string& reason) const {
  if (!has_begun_) return;
  try {
    add_run_ending(path_ / run_files::record, reason);
  } catch (const std::exception&) {
    // A full disk may be the very reason, and that is the error to show.
  }
}

}  // namespace convoy::launcher
