#include "parallel/train/fit.hpp"
#include "core/config/conflicts.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "parallel/comm/bytes.hpp"
#include "parallel/step/step_loop.hpp"
#include "parallel/train/best_epoch.hpp"
#include "parallel/train/checkpointer.hpp"
#include "parallel/train/epoch_clock.hpp"
#include "parallel/train/learning_rate.hpp"
#include "parallel/train/loader_advice.hpp"
#include "parallel/train/resume.hpp"

namespace convoy::parallel {
namespace {

constexpr double seconds_between_checkpoints = 600;
constexpr int traced_steps = 8;

// One call of fit(). The observer hears of everything before a checkpoint that covers it is written, so a run that is
// killed at any moment loses nothing that it will not report again.
class Fit {
 public:
  Fit(JobContext& job, PlanCache& plans, const data::Splits& data, Observer& observer, const FitOptions& options)
      : job_(job),
        train_(job.experiment.train),
        plans_(plans),
        data_(data),
        observer_(observer),
        options_(options),
        epochs_{data.train->info().samples, train_.batch_size},
        loader_advice_(job.experiment.data, data.train->info()) {}

  FitResult run() {
    std::optional<Checkpoint> resumed;
    if (!options_.checkpoints.empty()) resumed = resume_run(job_, plans_, options_, epochs_);
    if (resumed) {
      progress_ = resumed->progress;
      saved_place_ = place();
    }
    // Plans come first, so that a model that does not fit leaves no trace with the observer.
    if (!ending()) make_plans(resumed);
    job_.in_step_with_others(
        [&] { observer_.on_start(progress_.steps_done, progress_.epochs_done, epochs_.steps_each()); });
    if (ending()) return *ending();
    const Watchdog::Watch watching = job_.watch("training");
    if (train_.trace && !options_.trace.empty()) train_step_->turn_on_timeline();
    const FitResult result = train();
    write_trace();
    if (checkpointer_) job_.in_step_with_others([&] { checkpointer_->wait(); });
    // No rank may report success before rank 0's file is safe.
    job_.communicator->gather_all({});
    return result;
  }

 private:
  std::optional<FitResult> ending() const {
    if (progress_.epochs_done >= train_.epochs) return FitResult::finished;
    const int stale_epochs = progress_.epochs_done - progress_.best_epoch;
    if (train_.patience && stale_epochs >= std::max(*train_.patience, 1)) return FitResult::stopped_by_patience;
    return std::nullopt;
  }

  void make_plans(const std::optional<Checkpoint>& resumed) {
    const int64_t batch_size = std::min(epochs_.batch_size, epochs_.samples);
    const int micro_batch = static_cast<int>(std::min<int64_t>(plans_.report().micro_batch, batch_size));
    train_step_ = &plans_.train_step({micro_batch}, {batch_size, data_.val != nullptr});
    if (data_.val) evaluator_ = &plans_.evaluator(micro_batch);
    job_.in_step_with_others([&] {
      const Watchdog::Watch watching = job_.watch_building();
      train_step_->attach(data_.train, plans_.training_feed_options(), DatasetLifetime::run);
      if (evaluator_ != nullptr) evaluator_->attach(data_.val, DatasetLifetime::run);
    });
    std::string choices;
    for (int stage = 0; stage < plans_.replicas().cuts.stages; ++stage)
      choices += train_step_->plan(0).stage(stage).choices();
    if (resumed && train_.deterministic && plans_.replicas().cuts.stages == 1 && resumed->kernel_choices != choices) {
      job_.job_log.warning(
          "the kernels differ from those that this run began with, so its bits may differ from an unbroken run's");
    }
    const auto rate = [this](int64_t steps_done) {
      return learning_rate(job_.experiment.schedule, job_.experiment.optimizer.lr, steps_done, epochs_.steps_each(),
                           train_.epochs);
    };
    loop_.emplace(job_, *train_step_,
                  StepLoop::Range{epochs_, progress_.steps_done, epochs_.steps_each() * train_.epochs, plans_.updates,
                                  plans_.loss_scale, rate},
                  [this](const StepReport& report, const ir::StepOutcome& outcome) { record(report, outcome); });
    if (options_.checkpoints.empty()) return;
    checkpointer_.emplace(job_, *train_step_, options_.checkpoints,
                          Checkpoint{.precision = plans_.report().precision,
                                     .micro_batch = plans_.report().micro_batch,
                                     .transport = plans_.report().transport,
                                     .kernel_choices = choices,
                                     .settings = options_.settings,
                                     .model = options_.model});
  }

  FitResult train() {
    const int64_t first_step = progress_.steps_done + 1;
    bool stops = on_any_rank(*job_.communicator, observer_.wants_stop());
    while (!stops) {
      const int64_t epoch_end = epochs_.steps_each() * (progress_.epochs_done + 1);
      const int64_t planned_stop =
          train_.stop_after_steps.value_or(0) >= first_step ? *train_.stop_after_steps : INT64_MAX;
      const bool hurried = take_steps(std::min(epoch_end, planned_stop));
      if (hurried || progress_.steps_done < epoch_end || !finish_epoch()) break;
      save();
      if (ending()) return *ending();
      stops = progress_.steps_done == planned_stop || on_any_rank(*job_.communicator, my_flags().stop);
    }
    save();
    return FitResult::interrupted;
  }

  // True if a rank wants to stop.
  bool take_steps(int64_t last) {
    const std::function<ControlFlags()> ask = [this] { return my_flags(); };
    const EpochClock clock(*train_step_, progress_.times);
    const auto catch_up = [&] {
      loop_->drain();
      progress_.times = clock.read();
    };
    job_.in_step_with_others([&] { plans_.replicas().enter_epoch(progress_.epochs_done + 1, plans_.missed_updates); });
    ControlFlags flags;
    while (!flags.stop && loop_->steps_done() < last) {
      flags = loop_->take_step(ask);
      if (++steps_taken_ == traced_steps) write_trace();
      const bool due = flags.save || (train_.checkpoint_every && loop_->steps_done() % *train_.checkpoint_every == 0);
      if (!due || loop_->steps_done() == last) continue;
      catch_up();
      save();
    }
    catch_up();
    return flags.stop;
  }

  ControlFlags my_flags() {
    if (checkpointer_) checkpointer_->poll();
    return {.stop = observer_.wants_stop() || (train_.time_limit && since_start_.seconds() >= *train_.time_limit),
            .save = checkpointer_ && since_save_.seconds() >= seconds_between_checkpoints};
  }

  void record(const StepReport& report, const ir::StepOutcome& outcome) {
    progress_.steps_done = report.step;
    const std::vector<config::OptimizerGroup>& groups = job_.experiment.optimizer.groups;
    for (size_t group = 0; group < groups.size(); ++group) {
      if (groups[group].start_epoch > report.epoch) plans_.missed_updates[group] += outcome.updates - plans_.updates;
    }
    progress_.missed_updates = plans_.missed_updates;
    progress_.updates = plans_.updates = outcome.updates;
    progress_.loss_scale = plans_.loss_scale = outcome.loss_scale;
    progress_.samples += report.samples;
    if (!report.skipped || outcome.overflowed != 0) {
      progress_.applied_samples += report.samples;
      progress_.loss_sum += outcome.loss_sum;
      progress_.correct += outcome.correct;
    }
    observer_.on_step(report);
  }

  // False if validation was cut short.
  bool finish_epoch() {
    const auto applied = static_cast<double>(progress_.applied_samples);
    EpochReport report{.epoch = progress_.epochs_done + 1,
                       .step = progress_.steps_done,
                       .train_samples = progress_.samples,
                       .skipped_samples = epochs_.samples - progress_.samples,
                       .train_loss = progress_.loss_sum / applied};
    if (job_.experiment.loss.type == config::LossType::cross_entropy)
      report.train_accuracy = progress_.correct / applied;
    report_times(progress_.times, *job_.communicator, report);
    if (evaluator_ != nullptr) {
      evaluator_->adopt_speeds(train_step_->seconds_each());
      report.validation = evaluator_->evaluate([this] { return observer_.wants_stop(); });
      if (!report.validation) return false;
    }
    report.best = note_if_best(progress_, report, train_.monitor);
    job_.in_step_with_others([&] { observer_.on_epoch(report); });
    if (const auto advice = loader_advice_.after(report)) job_.job_log.notice(*advice);
    progress_.epochs_done = report.epoch;
    progress_.samples = progress_.applied_samples = 0;
    progress_.loss_sum = progress_.correct = 0;
    progress_.times = {};
    return true;
  }

  void write_trace() {
    if (!job_.timeline.is_on()) return;
    job_.in_step_with_others([&] {
      train_step_->end_gpu_turn();
      job_.timeline.write(options_.trace, *job_.communicator);
    });
    job_.timeline.turn_off();
  }

  std::pair<int64_t, int> place() const { return {progress_.steps_done, progress_.epochs_done}; }

  void save() {
    if (!checkpointer_ || saved_place_ == place()) return;
    job_.in_step_with_others([&] { checkpointer_->save(progress_); });
    saved_place_ = place();
    since_save_ = {};
  }

  JobContext& job_;
  const config::TrainSpec& train_;
  PlanCache& plans_;
  const data::Splits& data_;
  Observer& observer_;
  const FitOptions& options_;
  const Epochs epochs_;
  LoaderAdvice loader_advice_;
  const Stopwatch since_start_;
  Stopwatch since_save_;
  int64_t steps_taken_ = 0;
  RunProgress progress_;
  std::optional<std::pair<int64_t, int>> saved_place_;
  TrainStep* train_step_ = nullptr;
  Evaluator* evaluator_ = nullptr;
  std::optional<StepLoop> loop_;
  std::optional<Checkpointer> checkpointer_;
};

}  // namespace

FitResult run_fit(JobContext& job, PlanCache& plans, const data::Splits& data, Observer& observer,
                  const FitOptions& options) {
  const config::TrainSpec& train = job.experiment.train;
  const Epochs epochs{data.train->info().samples, train.batch_size};
  if (epochs.steps_each() * train.epochs > INT32_MAX) {
    throw base::InputError(fmt::format("train.epochs: a run can have at most {} steps; lower it", INT32_MAX));
  }
  config::require_monitored_field(train.monitor, job.experiment.loss.type, data.train->info().target);
  return Fit(job, plans, data, observer, options).run();
}

}  // namespace convoy::parallel
