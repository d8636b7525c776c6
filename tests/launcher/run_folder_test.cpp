#include "launcher/config/load.hpp"
#include "launcher/run/folder.hpp"
#include "launcher/run/metrics.hpp"
#include "tests/launcher/support.hpp"

namespace convoy::launcher {
namespace {

// Each step of a run is taken by hand here, so that it can be left off at any point.
class RunFolderTest : public ::testing::Test {
 protected:
  std::unique_ptr<RunFolder> open(const std::vector<std::string>& assignments = {}, bool overwrite = false) {
    config::Experiment experiment = ConfigFile(save(scratch / "a.yaml", tiny_config), assignments).experiment;
    experiment.output = run;
    const base::Log log{[this](base::Severity, std::string_view message) { said += message; }};
    return std::make_unique<RunFolder>(experiment, run_identity(experiment, data::open_splits(experiment.data, {})),
                                       overwrite, log);
  }
  void begin(RunFolder& folder, int64_t steps_done) {
    folder.prepare();
    folder.begin({.micro_batch = 9}, steps_done);
  }
  void finish_a_run() {
    begin(*open(), 0);
    for (const char* name : {"checkpoints/step-0000000012.safetensors", "metrics.jsonl", "model.safetensors"})
      save(run / name, "x");
  }
  std::string refusal(const std::vector<std::string>& assignments, bool overwrite = false) {
    return refusal_of([&] { open(assignments, overwrite); });
  }

  testing::ScratchFolder scratch;
  const std::filesystem::path run = scratch / "runs/a";
  std::string said;
};

TEST_F(RunFolderTest, AFinishedRunIsKnownByItsSettings) {
  finish_a_run();
  EXPECT_TRUE(open()->is_finished());
  EXPECT_TRUE(
      open({"parallel.split=2", "train.log_every=7", "train.micro_batch=9", "train.precision=fp32"})->is_finished());
  EXPECT_FALSE(open({"train.epochs=5"})->is_finished());
}

TEST_F(RunFolderTest, AnotherRunIsRefusedByKey) {
  finish_a_run();
  EXPECT_THAT(refusal({"optimizer.lr=0.1"}),
              AllOf(HasSubstr("optimizer.lr was 0.05 and is now 0.1"), HasSubstr("--overwrite")));
  EXPECT_THAT(refusal({"train.micro_batch=3"}), HasSubstr("train.micro_batch was 9 and is now 3"));
  EXPECT_THAT(refusal({"train.precision=bf16"}), HasSubstr("train.precision was fp32"));
  EXPECT_THAT(refusal({"model.layers.1.dense.bias=false"}), HasSubstr("model.layers[1].dense.bias"));
  EXPECT_THAT(refusal({"data.samples=40"}), HasSubstr("data.train"));
}

TEST_F(RunFolderTest, MoreEpochsReopenARunAndAreReported) {
  finish_a_run();
  begin(*open({"train.epochs=5", "train.micro_batch=9"}), 12);
  EXPECT_EQ(said, "train.epochs was 4 and is now 5");
  EXPECT_FALSE(open({"train.epochs=5"})->is_finished());
  EXPECT_EQ(ConfigFile(run / "config.yaml").experiment.train.epochs, 5);
}

TEST_F(RunFolderTest, AFinishedModelIsKeptWhenTheRunCannotGoOn) {
  finish_a_run();
  EXPECT_THAT(refusal_of([&] { begin(*open({"train.epochs=5"}), 0); }), HasSubstr("no checkpoint"));
  EXPECT_TRUE(open()->is_finished());
}

TEST_F(RunFolderTest, ARunThatGotNowhereGivesWay) {
  begin(*open(), 0);
  EXPECT_EQ(refusal({"train.micro_batch=3"}), "accepted");
}

TEST_F(RunFolderTest, OverwriteRemovesOnlyOurFiles) {
  finish_a_run();
  save(run / "notes.txt", "mine");
  save(run / "checkpoints/keep.safetensors", "mine");
  open({"optimizer.lr=0.1"}, true)->prepare();
  std::vector<std::string> left;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(run)) left.push_back(entry.path().filename());
  EXPECT_THAT(left,
              ::testing::UnorderedElementsAre(".lock", "run.json", "notes.txt", "checkpoints", "keep.safetensors"));
}

TEST_F(RunFolderTest, AnOverwriteThatWasKilledIsCompleted) {
  finish_a_run();
  open({}, true)->prepare();
  save(run / "model.safetensors", "not yet removed");
  const auto folder = open();
  EXPECT_FALSE(folder->is_finished());
  folder->prepare();
  EXPECT_FALSE(std::filesystem::exists(run / "model.safetensors"));
}

TEST_F(RunFolderTest, OverwriteSparesItsOwnInputs) {
  finish_a_run();
  EXPECT_THAT(refusal({"model.weights=" + (run / "model.safetensors").string()}, true), HasSubstr("would remove"));
}

TEST_F(RunFolderTest, AUsersFileIsNeverReplaced) {
  save(run / "config.yaml", "mine");
  EXPECT_THAT(refusal({}, true), HasSubstr("config.yaml: is in the way"));
}

TEST_F(RunFolderTest, ACheckpointThatWasCopiedInIsKept) {
  const auto checkpoint = save(run / "checkpoints/step-0000000003.safetensors", "x");
  begin(*open(), 3);
  EXPECT_TRUE(std::filesystem::exists(checkpoint));
}

TEST_F(RunFolderTest, OnlyOneJobHasAFolder) {
  const auto first = open();
  EXPECT_THAT(refusal({}, true), HasSubstr("in use by another job"));
}

TEST_F(RunFolderTest, EmptyingAFolderDoesNotUnlockIt) {
  const auto first = open();
  std::filesystem::remove(run / ".lock");
  EXPECT_THAT(refusal({}), HasSubstr("in use by another job"));
}

TEST_F(RunFolderTest, AMovedFolderIsStillTheOneThatIsWritten) {
  const auto first = open();
  std::filesystem::rename(run, scratch / "moved");
  const auto second = open();
  begin(*first, 0);
  EXPECT_TRUE(std::filesystem::exists(scratch / "moved/config.yaml"));
  EXPECT_FALSE(std::filesystem::exists(run / "config.yaml"));
}

TEST_F(RunFolderTest, AMicroBatchThatWasLeftOpenStaysOpen) {
  finish_a_run();
  parallel::Checkpoint later{.micro_batch = 9, .settings = read_run_record(run / "run.json")->asked};
  later.settings["train.micro_batch"] = "9";
  EXPECT_EQ(refusal_of([&] { open()->check_checkpoint(later); }), "accepted");
  later.settings["seed"] = "1";
  EXPECT_THAT(refusal_of([&] { open()->check_checkpoint(later); }), HasSubstr("seed was 1 and is now 0"));
}

TEST_F(RunFolderTest, ReadsVersion1AndRefusesANewerOne) {
  const auto record = read_run_record(testing::source_folder() / "tests/launcher/files/run_v1/run.json");
  EXPECT_EQ(record->asked.at("optimizer.lr"), "0.05");
  EXPECT_EQ(record->settled.at("train.precision"), "fp32");
  save(run / "run.json", R"({"convoy_run_version": 2})");
  EXPECT_THAT(refusal({}), HasSubstr("newer version"));
}

// Logs what follows the given point of a run of two epochs of two steps.
void log_from(const std::filesystem::path& folder, int steps_done, int epochs_done) {
  const MetricsLog log(folder, steps_done, epochs_done);
  for (int step = 1; step <= 4; ++step) {
    const int epoch = (step + 1) / 2;
    if (step > steps_done)
      log.add(parallel::StepReport{.step = step, .epoch = epoch, .loss = 0.5, .learning_rate = 0.1});
    if (step % 2 == 0 && epoch > epochs_done) log.add(parallel::EpochReport{.epoch = epoch, .step = step});
  }
}

TEST(Metrics, EachRowIsThereOnceAfterAnyResume) {
  const testing::ScratchFolder folder;
  const auto events = folder / "events.out.tfevents.0.convoy";
  log_from(folder.path(), 0, 0);
  const std::string unbroken = base::read_file(folder / "metrics.jsonl");
  const auto event_bytes = std::filesystem::file_size(events);
  EXPECT_EQ(lines_of(unbroken).at(0), R"({"kind": "step", "step": 1, "epoch": 1, "loss": 0.5, "lr": 0.1})");
  for (const auto& [steps, epochs] : {std::pair{0, 0}, {1, 0}, {2, 0}, {2, 1}, {3, 1}, {4, 1}}) {
    for (const int torn : {0, 5}) {
      std::filesystem::resize_file(folder / "metrics.jsonl", unbroken.size() - torn);
      std::filesystem::resize_file(events, event_bytes - torn);
      log_from(folder.path(), steps, epochs);
      EXPECT_EQ(base::read_file(folder / "metrics.jsonl"), unbroken);
      EXPECT_EQ(std::filesystem::file_size(events), event_bytes);
    }
  }
}

}  // namespace
}  // namespace convoy::launcher
