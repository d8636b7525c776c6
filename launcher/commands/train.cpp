#include <fmt/core.h>

#include <cstdio>

#include "launcher/commands/table.hpp"
#include "launcher/console.hpp"
#include "launcher/run/file_names.hpp"
#include "launcher/run/recorder.hpp"
#include "launcher/run/saved_model.hpp"

namespace convoy::launcher {
namespace {

// `folder` is filled on the first rank.
ExitStatus train_in_folder(const Rank& rank, const config::Experiment& experiment, bool overwrite,
                           std::optional<RunFolder>& folder) {
  const Workload workload = rank.open_workload(experiment, !overwrite);
  const config::Settings identity = run_identity(experiment, workload.data);

  const std::string state = parallel::on_first_rank(*rank.world, [&] {
    return folder.emplace(experiment, identity, overwrite, console_log()).is_finished() ? "finished" : "";
  });
  if (state == "finished") {
    if (folder)
      print_line(fmt::format("{} is finished; raise train.epochs to go on, or use --overwrite", experiment.output));
    return ExitStatus::done;
  }

  const base::Log log{[&](base::Severity severity, std::string_view message) {
    console_log().sink(severity, with_folder_name(std::string(message), experiment.output));
  }};
  parallel::Trainer trainer(experiment, workload.network, rank.initial_weights(experiment, workload), rank.world, log);
  parallel::on_first_rank(*rank.world, [&] {
    folder->prepare();
    return "";
  });
  SignalWatcher watcher;
  std::optional<Recorder> recorder;
  if (folder) recorder.emplace(*folder, experiment, workload, trainer);
  const std::filesystem::path path = folder ? folder->path() : std::filesystem::path(experiment.output);
  const auto check_resume = [&](const parallel::Checkpoint& checkpoint) { folder->check_checkpoint(checkpoint); };
  const parallel::FitResult result =
      trainer.fit(workload.data, recorder ? *recorder : watcher,
                  {path / run_files::checkpoints, path / run_files::trace, identity, check_resume,
                   formats::stored_metadata(trained_model(experiment, workload, trainer.weights()))});
  if (recorder) recorder->on_end(result);
  std::clearerr(stdout);  // the results are in the folder, so a lost line of progress is no failure
  return result == parallel::FitResult::interrupted ? ExitStatus::stopped_early : ExitStatus::done;
}

ExitStatus train_as_rank(const Rank& rank, const config::Experiment& experiment, bool overwrite) {
  std::optional<RunFolder> folder;
  try {
    return train_in_folder(rank, experiment, overwrite, folder);
  } catch (const std::exception& error) {
    if (folder && folder->was_deleted()) {
      throw base::RunError(fmt::format(
          "{}: this job's run folder was deleted, so it stops; it has written nothing there since", experiment.output));
    }
    const std::string message = with_folder_name(error.what(), experiment.output);
    if (folder) folder->note_ending("failed: " + message);
    if (status_of(error) == ExitStatus::bad_input) throw base::InputError(message);
    throw base::RunError(message);
  }
}

ExitStatus run_train(const Arguments& arguments) {
  catch_stop_signals();
  return run_with_config(arguments, Purpose::training, [&](const Rank& rank, const config::Experiment& experiment) {
    return train_as_rank(rank, experiment, arguments.has("--overwrite"));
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
