#include "launcher/run/recorder.hpp"

#include <fmt/core.h>

#include "core/base/files.hpp"
#include "core/base/text.hpp"
#include "launcher/console.hpp"
#include "launcher/json.hpp"
#include "launcher/pictures/validation.hpp"
#include "launcher/run/file_names.hpp"
#include "launcher/run/saved_model.hpp"

namespace convoy::launcher {

Recorder::Recorder(RunFolder& folder, const config::Experiment& experiment, const Workload& workload,
                   const parallel::Trainer& trainer)
    : folder_(folder), experiment_(experiment), workload_(workload), trainer_(trainer), path_(folder.path()) {}

void Recorder::on_start(int64_t steps_done, int epochs_done, int64_t steps_per_epoch) {
  const parallel::JobReport& job = trainer_.job();
  folder_.begin(job, steps_done);
  metrics_.emplace(path_, steps_done, epochs_done);
  progress_.emplace(experiment_.train.epochs, steps_per_epoch, job.replicas.size() > 1);
  steps_done_ = steps_done;

  const data::Splits& data = workload_.data;
  print_line(format_replicas(job) + format_transport(job));
  print_line(fmt::format("{} training and {} validation samples; batch {}, micro-batch {}, {}",
                         base::format_count(data.train->info().samples),
                         base::format_count(data.val ? data.val->info().samples : 0), experiment_.train.batch_size,
                         job.micro_batch, precision_name(job.precision)));
  if (steps_done > 0) print_line(fmt::format("resuming {} after step {}", experiment_.output, steps_done));
}

void Recorder::on_step(const parallel::StepReport& report) {
  steps_done_ = report.step;
  if (report.step % experiment_.train.log_every == 0) metrics_->add(report);
  progress_->show(report);
}

void Recorder::on_epoch(const parallel::EpochReport& report) {
  require_some_read(report.train_samples, "data.train");
  if (report.validation) require_some_read(report.validation->samples, "data.val");
  if (report.best) save_model(run_files::best_model);
  if (report.validation && !report.validation->confusion.empty()) save_confusion(report);
  if (report.validation && !report.validation->examples.empty()) {
    base::write_atomically(path_ / run_files::overlays,
                           overlay_sheet(*workload_.data.val, workload_.pixel_range, report.validation->examples),
                           base::Durability::cache);
  }
  if (report.validation) mistakes_ = worst_mistakes(*report.validation);
  metrics_->add(report);
  progress_->show(report);
}

void Recorder::on_end(parallel::FitResult result) const {
  if (result == parallel::FitResult::interrupted) {
    const config::TrainSpec& train = experiment_.train;
    const char* cause = train.stop_after_steps == steps_done_       ? "train.stop_after_steps"
                        : train.time_limit && !stop_was_signalled() ? "train.time_limit"
                                                                    : "a signal";
    folder_.note_ending(fmt::format("stopped after step {} by {}", steps_done_, cause));
    print_line(fmt::format("stopped after step {} with a checkpoint; the same command resumes", steps_done_));
    return;
  }
  save_model(run_files::final_model);
  if (mistakes_) save_mistakes();
  if (result == parallel::FitResult::stopped_by_patience) print_line("stopped early: validation no longer improves");
  const std::filesystem::path output = experiment_.output;
  print_line("saved " + (output / run_files::final_model).string());
  if (workload_.data.val && !std::filesystem::exists(path_ / run_files::best_model)) {
    console_log().warning(
        fmt::format("{}: is missing, since no epoch of this start set a new best; if the run began in another folder, "
                    "copy it from there",
                    (output / run_files::best_model).string()));
  }
}

void Recorder::save_model(const char* name) const {
  formats::write_model(path_ / name, trained_model(experiment_, workload_, trainer_.weights()));
}

// Not at each epoch, as an epoch can take less time than this does. Rows of features make no pictures.
void Recorder::save_mistakes() const {
  const std::filesystem::path file = path_ / run_files::mistakes;
  const data::Dataset& samples = *workload_.data.val;
  if (mistakes_->empty() || samples.info().shape.height == 1) {
    std::filesystem::remove(file);
    return;
  }
  base::write_atomically(file, mistake_sheet(samples, workload_.pixel_range, *mistakes_), base::Durability::cache);
}

// Only the cells that are not zero, since most of a thousand classes are never confused.
void Recorder::save_confusion(const parallel::EpochReport& report) const {
  const std::vector<int64_t>& matrix = report.validation->confusion;
  const size_t classes = report.validation->classes.size();
  Json names = Json::array(), cells = Json::array();
  for (size_t i = 0; i < classes; ++i) names.push_back(class_name(workload_.data.train->info().class_names, i));
  for (size_t i = 0; i < matrix.size(); ++i) {
    if (matrix[i] > 0) cells.push_back({i / classes, i % classes, matrix[i]});
  }
  const Json json{
      {"version", run_files::confusion_version}, {"epoch", report.epoch}, {"classes", names}, {"cells", cells}};
  base::write_atomically(path_ / run_files::confusion, json_line(json) + "\n", base::Durability::cache);
}

}  // namespace convoy::launcher
