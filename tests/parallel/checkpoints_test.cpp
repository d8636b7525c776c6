#include <csignal>

#include "core/base/files.hpp"
#include "core/formats/safetensors.hpp"
#include "parallel/checkpoint/checkpoint_folder.hpp"
#include "parallel/comm/session.hpp"
#include "tests/parallel/small_run.hpp"

namespace convoy::testing {
namespace {

parallel::Checkpoint read_checkpoint(const std::filesystem::path& path) {
  return parallel::parse_checkpoint(base::read_file(path), path);
}

void expect_saved_at_last_row(const TrainingRun& run) {
  EXPECT_EQ(read_checkpoint(checkpoints_of(run).back()).progress.steps_done, run.rows().back().values.at("step"));
}

TEST(Resume, GivesTheSameBitsAcrossLayouts) {
  const TrainingRun run = small_run();
  ASSERT_THAT(run.train({2, 1}, {"train.stop_after_steps=3"}), Exits(75));
  EXPECT_EQ(run.rows().size(), 3U);
  ASSERT_THAT(run.train({1, 2}, {"train.stop_after_steps=8"}), Exits(75));
  EXPECT_EQ(run.rows().back().kind, "epoch");
  ASSERT_THAT(run.train({}, {"train.time_limit=0.000001"}), Exits(75));
  EXPECT_EQ(run.rows().back().values.at("step"), 9);
  ASSERT_THAT(run.train({}, {"train.stop_after_steps=8"}), Exits(0));
  expect_same_as_unbroken(run);
  EXPECT_EQ(checkpoints_of(run).size(), 3U);
}

TEST(Resume, GivesTheSameBitsOnOneLayoutWithoutDeterministic) {
  const TrainingRun whole = small_run({"train.deterministic=false"}), broken = small_run({"train.deterministic=false"});
  ASSERT_THAT(whole.train({1, 2}), Exits(0));
  ASSERT_THAT(broken.train({1, 2}, {"train.stop_after_steps=6"}), Exits(75));
  ASSERT_THAT(broken.train({1, 2}), Exits(0));
  expect_same_bits(broken, whole);
}

TEST(Resume, AddsEpochsAndOutlivesAKillBeforeTheModelIsWritten) {
  const TrainingRun run = small_run();
  ASSERT_THAT(run.train({}, {"train.epochs=1"}), Exits(0));
  ASSERT_THAT(run.train(), Exits(0));
  std::filesystem::remove(run.folder() / "model.safetensors");
  ASSERT_THAT(run.train(), Exits(0));
  expect_same_as_unbroken(run);
}

TEST(Resume, RefusesAnotherRateByNameEvenWithOnlyCheckpoints) {
  const TrainingRun run = small_run(), moved = small_run();
  ASSERT_THAT(run.train({}, {"train.stop_after_steps=1"}), Exits(75));
  std::filesystem::create_directories(moved.folder());
  std::filesystem::copy(run.folder() / "checkpoints", moved.folder() / "checkpoints");
  const ProgramResult result = run.train({}, {"optimizer.lr=0.5"});
  EXPECT_THAT(result, Exits(2));
  EXPECT_THAT(result.err, HasSubstr("optimizer.lr"));
  EXPECT_THAT(moved.train({}, {"optimizer.lr=0.5"}), Exits(2));
}

TEST(Resume, FallsBackFromDamagedFiles) {
  const TrainingRun run = small_run({"train.checkpoint_every=1"});
  ASSERT_THAT(run.train({}, {"train.stop_after_steps=5"}), Exits(75));
  const std::vector<std::filesystem::path> files = checkpoints_of(run);
  std::filesystem::resize_file(files[2], 100);
  std::string flipped = base::read_file(files[1]);
  flipped.back() ^= 1;
  base::write_atomically(files[1], flipped);
  const ProgramResult result = run.train({2, 1});
  ASSERT_THAT(result, Exits(0));
  EXPECT_EQ(count_of(result.err, "is damaged"), 2U);
  expect_same_as_unbroken(run);
}

TEST(Resume, RefusesANewerVersionAsSuch) {
  const TrainingRun run = small_run();
  ASSERT_THAT(run.train({}, {"train.stop_after_steps=5"}), Exits(75));
  formats::Safetensors file = formats::read_safetensors(checkpoints_of(run).back());
  file.metadata["format_version"] = "2";
  formats::write_safetensors(checkpoints_of(run).back(), file);
  const ProgramResult result = run.train();
  EXPECT_THAT(result, Exits(2));
  EXPECT_THAT(result.err, HasSubstr("newer version"));
}

TEST(Resume, KeepsTheTimesOfAnEpochWithOnlyValidationLeft) {
  const TrainingRun run = small_run();
  ASSERT_THAT(run.train({}, {"train.stop_after_steps=3"}), Exits(75));
  ASSERT_THAT(run.train({}, {"train.time_limit=0.000001"}), Exits(75));
  const parallel::RunProgress saved = read_checkpoint(checkpoints_of(run).back()).progress;
  ASSERT_EQ(std::pair(saved.steps_done, saved.epochs_done), (std::pair<int64_t, int>(4, 0)));
  ASSERT_THAT(run.train(), Exits(0));
  const auto epoch = run.rows().at(4).values;
  EXPECT_GT(saved.times.whole, 0);
  EXPECT_LE(epoch.at("images_per_second"), epoch.at("train_samples") / saved.times.whole);
  EXPECT_GT(epoch.at("images_per_second"), 0);
}

TEST(Resume, ReadsFormatOne) {
  const parallel::Checkpoint checkpoint =
      read_checkpoint(source_folder() / "tests/parallel/files/checkpoint_v1.safetensors");
  EXPECT_EQ(checkpoint.progress.steps_done, 5);
  EXPECT_EQ(checkpoint.progress.best_epoch, 1);
  EXPECT_EQ(checkpoint.optimizer.at("exp_avg/0.weight").shape, checkpoint.weights.at("0.weight").shape);

  const TrainingRun run = small_run();
  ASSERT_THAT(run.train({}, {"train.stop_after_steps=1"}), Exits(75));
  parallel::save_checkpoint(run.folder() / "checkpoints", checkpoint);
  ASSERT_THAT(run.train(), Exits(0));
  EXPECT_EQ(run.rows().at(1).values.at("step"), 6);
}

TEST(Checkpoints, NoChangedByteGoesUnnoticed) {
  const ScratchFolder folder;
  const parallel::Checkpoint saved{.progress = {.steps_done = 7, .loss_sum = 0.1}, .weights = {{"w", {{2}, {1, 2}}}}};
  parallel::write_checkpoint(folder / "file", saved);
  const std::string bytes = base::read_file(folder / "file");
  EXPECT_EQ(parallel::parse_checkpoint(bytes, "file").progress, saved.progress);
  for (size_t at = 0; at < bytes.size(); ++at) {
    std::string changed = bytes;
    changed[at] ^= 1;
    EXPECT_THROW(parallel::parse_checkpoint(changed, "file"), parallel::DamagedCheckpoint) << at;
  }
}

TEST(Checkpoints, AFullDiskLeavesTheOldOnesWhole) {
  const TrainingRun run = small_run();
  const Arguments full{"env", with_spy(), "SPY_FULL_DISK=step-0000000008"};
  const ProgramResult result = Program(two_ranks(full + run.command(), run.command())).wait();
  EXPECT_THAT(result, Exits(1));
  EXPECT_THAT(result.err, ContainsRegex("rank 0 on .*No space left"));
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(run.folder() / "checkpoints"), {}), 1);
  ASSERT_THAT(run.train(), Exits(0));
  expect_same_as_unbroken(run);
}

TEST(Signals, ToAnyOneRankSaveAndStopAll) {
  const TrainingRun run = small_run(endless());
  for (const int signal : {SIGTERM, SIGINT, SIGUSR1, SIGUSR2}) {
    const size_t rows_before = run.rows().size();
    Program program = run.start({2, 1});
    ASSERT_TRUE(wait_for_rows(program, run, rows_before + 2));
    program.signal_rank(signal == SIGINT ? 0 : 1, signal);
    ASSERT_THAT(program.wait(), Exits(75));
    expect_saved_at_last_row(run);
  }
}

TEST(Signals, ToMpirunSaveWithinItsGrace) {
  const TrainingRun run = small_run(endless());
  Program program = run.start({2, 1});
  ASSERT_TRUE(wait_for_rows(program, run, 2));
  program.signal(SIGTERM);
  program.wait();
  expect_saved_at_last_row(run);
}

TEST(Signals, ThatMpirunForwardsSaveWithNoDeadline) {
  const TrainingRun run = small_run(endless());
  Program program = run.start({2, 1});
  ASSERT_TRUE(wait_for_rows(program, run, 2));
  program.signal(parallel::mpi_version().starts_with("Open MPI") ? SIGUSR2 : SIGUSR1);
  ASSERT_THAT(program.wait(), Exits(75));
  expect_saved_at_last_row(run);
}

TEST(EarlyStopping, EndsAllRanksAndKeepsTheBest) {
  // Nothing that validation sees can move: the weights have no rate, and frozen statistics stay.
  const TrainingRun run = small_run(
      endless() + Arguments{"optimizer.lr=1e-30", "model.freeze=['1']", "train.early_stopping={patience: 2}"});
  ASSERT_THAT(run.train({2, 1}), Exits(0));
  EXPECT_EQ(run.rows().back().values.at("epoch"), 3);
  EXPECT_TRUE(std::filesystem::exists(run.folder() / "best.safetensors"));
  std::filesystem::remove(run.folder() / "model.safetensors");
  ASSERT_THAT(run.train(), Exits(0));
  EXPECT_EQ(run.rows().back().values.at("epoch"), 3);
}

}  // namespace
}  // namespace convoy::testing
