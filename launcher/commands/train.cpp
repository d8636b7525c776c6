#include <fmt/core.h>

#include <cstdio>

#include "launcher/commands/table.hpp"
#include "launcher/console.hpp"
#include "launcher/run/file_names.hpp"
#include "launcher/run/recorder.hpp"

namespace convoy::launcher {
namespace {

ExitStatus train_in_job(const Job& job, const config::Experiment& experiment, bool overwrite) {
  const std::filesystem::path output = experiment.output;
  const Workload workload = job.open_workload(experiment, !overwrite);
  const config::Settings identity = run_identity(experiment, workload.data);

  std::optional<RunFolder> folder;  // on the first rank
  const std::string state = parallel::on_first_rank(*job.world, [&] {
    return folder.emplace(experiment, identity, overwrite, console_log()).is_finished() ? "finished" : "";
  });
  if (state == "finished") {
    if (folder)
      print_line(fmt::format("{} is finished; raise train.epochs to go on, or use --overwrite", output.string()));
    return ExitStatus::done;
  }

  parallel::Trainer trainer(experiment, workload.network, job.initial_weights(experiment, workload), job.world,
                            console_log());
  parallel::on_first_rank(*job.world, [&] {
    folder->prepare();
    return "";
  });
  SignalWatcher watcher;
  std::optional<Recorder> recorder;
  if (folder) recorder.emplace(*folder, experiment, workload, trainer);
  const parallel::FitResult result =
      trainer.fit(workload.data, recorder ? *recorder : watcher,
                  {output / run_files::checkpoints, output / run_files::trace, identity});
  if (recorder) recorder->on_end(result);
  std::clearerr(stdout);  // the results are in the folder, so a lost line of progress is no failure
  return result == parallel::FitResult::interrupted ? ExitStatus::stopped_early : ExitStatus::done;
}

ExitStatus run_train(const Arguments& arguments) {
  catch_stop_signals();
  return run_with_config(arguments, Purpose::training, [&](const Job& job, const config::Experiment& experiment) {
    return train_in_job(job, experiment, arguments.has("--overwrite"));
  });
}

}  // namespace

Command train_command() {
  return {"train", "Train a model, or resume its run; alone, or under mpirun or srun",
          "mpirun -np 2 convoy train configs/fashion_cnn.yaml --set train.epochs=5",
          config_options({{"--overwrite", "Start afresh, removing the files of an earlier run", Takes::nothing}}),
          run_train};
}

}  // namespace convoy::launcher
