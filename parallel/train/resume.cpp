#include "parallel/train/resume.hpp"

#include <fmt/core.h>

#include "parallel/checkpoint/checkpoint_folder.hpp"

namespace convoy::parallel {
namespace {

// A micro-batch is the group of batch norm, mixup and cutmix, so there the default must not follow a new layout.
int micro_batch_after_resume(const JobContext& job, const PlanCache& plans, const Checkpoint& checkpoint) {
  const config::Experiment& experiment = job.experiment;
  bool is_group = plans.replicas().has_batch_statistics;
  for (const config::AugmentSpec& augment : experiment.data.augment) {
    is_group |= augment.type == config::AugmentType::mixup || augment.type == config::AugmentType::cutmix;
  }
  const int usual = plans.report().micro_batch;
  if (experiment.train.micro_batch || experiment.parallel.sync_batch_norm || !is_group ||
      usual == checkpoint.micro_batch) {
    return usual;
  }
  job.job_log.notice(
      fmt::format("train.micro_batch stays {}, as this run began, since its results depend on it; this "
                  "layout's default would be {}",
                  checkpoint.micro_batch, usual));
  return checkpoint.micro_batch;
}

}  // namespace

std::optional<Checkpoint> resume_run(const JobContext& job, PlanCache& plans, const FitOptions& options,
                                     const Epochs& epochs) {
  const std::filesystem::path& folder = options.checkpoints;
  std::optional<Checkpoint> checkpoint = load_newest_checkpoint(folder, *job.communicator, job.log);
  if (!checkpoint) return std::nullopt;
  const config::TrainSpec& train = job.experiment.train;
  on_first_rank(*job.communicator, [&] {
    options.check_resume(*checkpoint);
    return "";
  });
  const int64_t steps_done = checkpoint->progress.steps_done;
  if (steps_done > epochs.steps_each() * train.epochs) {
    throw base::InputError(fmt::format(
        "{}: train.epochs is {}, but this run has reached epoch {}; raise it, or start afresh with --overwrite",
        folder.string(), train.epochs, epochs.batch_of(steps_done).epoch));
  }
  plans.resume(*checkpoint, micro_batch_after_resume(job, plans, *checkpoint));
  checkpoint->weights.clear();
  checkpoint->optimizer.clear();
  return checkpoint;
}

}  // namespace convoy::parallel
