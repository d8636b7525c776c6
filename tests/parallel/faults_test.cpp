#include <csignal>
#include <cstring>
#include <limits>

#include "core/base/files.hpp"
#include "tests/parallel/small_run.hpp"

namespace convoy::testing {
namespace {

ProgramResult train_with_odd_rank(const TrainingRun& run, const Arguments& environment,
                                  const Arguments& settings = {}) {
  return Program(two_ranks(run.command(), Arguments{"env"} + environment + run.command(settings))).wait();
}

// A reference case of three steps to the epoch, whose last training sample holds a NaN.
class PoisonedCase {
 public:
  PoisonedCase() {
    std::filesystem::copy(source_folder() / "tests/reference/files/plain_cnn", folder_.path());
    std::string images = base::read_file(folder_ / "train_images.npy");
    const float poison = std::numeric_limits<float>::quiet_NaN();
    std::memcpy(&images[images.size() - sizeof poison], &poison, sizeof poison);
    base::write_atomically(folder_ / "train_images.npy", images);
  }
  TrainingRun run(const Arguments& settings) const { return TrainingRun(folder_ / "config.yaml", settings); }

 private:
  ScratchFolder folder_;
};

TEST(Faults, AnErrorThatAllRanksShareIsPrintedOnce) {
  const ProgramResult result = small_run().train({3, 1}, {"train.epocs=1"});
  EXPECT_THAT(result, Exits(2));
  EXPECT_EQ(count_of(result.err, "unknown key"), 1U);
  EXPECT_THAT(result.err, Not(HasSubstr("rank 0 on")));
}

TEST(Faults, ALostDeviceEndsAllRanksAndIsNamed) {
  const ProgramResult result = train_with_odd_rank(small_run(endless()), {"CONVOY_TEST_DEVICE=lose_after=1000"});
  EXPECT_THAT(result, Exits(1));
  EXPECT_THAT(result.err, ContainsRegex("rank 1 on .*CL_DEVICE_NOT_AVAILABLE"));
}

TEST(Faults, ALostDeviceEndsAllLanes) {
  const TrainingRun run = small_run(endless() + Arguments{"parallel.bucket_mb=0.0001"});
  const Arguments roomy{"env", with_spy(), "SPY_CORES=64"};
  const Arguments failing = roomy + Arguments{"CONVOY_TEST_DEVICE=lose_after=1000"};
  const ProgramResult result = Program(two_ranks(roomy + run.command(), failing + run.command())).wait();
  EXPECT_THAT(result, Exits(1));
  EXPECT_THAT(result.err, ContainsRegex("rank 1 on .*CL_DEVICE_NOT_AVAILABLE"));
}

TEST(Faults, ADeadRankEndsTheJob) {
  const TrainingRun run = small_run(endless());
  Program program = run.start({2, 1});
  ASSERT_TRUE(wait_for_rows(program, run, 2));
  program.signal_rank(1, SIGKILL);
  EXPECT_THAT(program.wait(), Not(Exits(0)));
}

TEST(Faults, AFrozenRankIsNamed) {
  const TrainingRun run = small_run(endless() + Arguments{"parallel.timeout=2"});
  Program program = run.start({3, 1});
  ASSERT_TRUE(wait_for_rows(program, run, 2));
  program.signal_rank(1, SIGSTOP);
  const ProgramResult result = program.wait();
  EXPECT_THAT(result, Exits(1));
  EXPECT_THAT(result.err, ContainsRegex("rank 1 on .* no sign of life"));
  EXPECT_EQ(count_of(result.err, "parallel.timeout"), 1U);
}

TEST(Faults, AHungDeviceIsNamed) {
  const ProgramResult result = train_with_odd_rank(small_run({"parallel.timeout=2"}), {with_spy(), "SPY_HANG_AT=4"});
  EXPECT_THAT(result, Exits(1));
  EXPECT_THAT(result.err, ContainsRegex("rank 1 on .* no progress .* while training"));
  EXPECT_EQ(count_of(result.err, "parallel.timeout"), 1U);
}

TEST(Faults, SlowCompilingAndAnUnwritableCacheCostOnlyTime) {
  const ScratchFolder cold;
  base::write_atomically(cold / "file", "not a folder");
  const TrainingRun run = small_run({"parallel.timeout=2"});
  ASSERT_THAT(train_with_odd_rank(
                  run, {"POCL_CACHE_DIR=" + cold.path().string(), "XDG_CACHE_HOME=" + (cold / "file").string()}),
              Exits(0));
  expect_same_as_unbroken(run);
}

TEST(Faults, RanksThatDifferNameTheKey) {
  const std::map<std::string, std::string> keys{{"optimizer.lr=0.5", "optimizer.lr"},
                                                {"data.samples=101", "data.samples"}};
  for (const auto& [setting, key] : keys) {
    const TrainingRun run = small_run();
    const ProgramResult result = train_with_odd_rank(run, {}, {setting});
    EXPECT_THAT(result, Exits(2));
    EXPECT_EQ(count_of(result.err, "the ranks differ in " + key), 1U) << result.err;
    EXPECT_TRUE(run.rows().empty());
  }
}

TEST(Faults, RanksWithOtherDataStopBeforeTheFirstStep) {
  const PoisonedCase other;
  const TrainingRun run(source_folder() / "tests/reference/files/plain_cnn/config.yaml");
  const ProgramResult result = Program(two_ranks(run.command(), other.run({}).command())).wait();
  EXPECT_THAT(result, Exits(2));
  EXPECT_THAT(result.err, ContainsRegex("the ranks differ in .*data.train"));
}

TEST(Faults, AReplicaThatDriftsIsCaughtAndNotSaved) {
  const TrainingRun run = small_run();
  const ProgramResult result = train_with_odd_rank(run, {with_spy(), "SPY_DROP_UPDATE=7"});
  EXPECT_THAT(result, Exits(1));
  EXPECT_THAT(result.err, HasSubstr("step 8: the weights of replica 1"));
  EXPECT_EQ(checkpoints_of(run).size(), 1U);
}

TEST(NonFinite, StopsAllRanksAtItsStep) {
  const PoisonedCase poisoned;
  const TrainingRun run = poisoned.run({"train.checkpoint_every=1"});
  const ProgramResult result = run.train({2, 1});
  EXPECT_THAT(result, Exits(1));
  EXPECT_EQ(count_of(result.err, "step 3: the "), 1U) << result.err;
  EXPECT_EQ(run.rows().size(), 2U);
  EXPECT_EQ(checkpoints_of(run).size(), 2U);
}

TEST(NonFinite, MayBeSkipped) {
  const PoisonedCase poisoned;
  const TrainingRun run = poisoned.run({"train.on_non_finite=skip"});
  ASSERT_THAT(run.train({1, 2}), Exits(0));
  EXPECT_EQ(count_of(base::read_file(run.folder() / "metrics.jsonl"), "\"skipped\": true"), 2U);
  EXPECT_GT(run.rows().back().values.at("val_loss"), 0);
}

TEST(NonFinite, IsTracedToItsLayer) {
  const PoisonedCase poisoned;
  const ProgramResult result = poisoned.run({"train.debug=true"}).train();
  EXPECT_THAT(result, Exits(1));
  EXPECT_THAT(result.err, HasSubstr("step 3: layer 0 is the first to produce a NaN"));
}

TEST(Memory, AModelThatDoesNotFitIsToldWhatWould) {
  const ProgramOptions small_device{.environment = {{"CONVOY_TEST_DEVICE", "global_bytes=250000"}}};
  const ProgramResult result =
      small_run({"train.deterministic=false"}).train({}, {"train.micro_batch=26"}, small_device);
  EXPECT_THAT(result, Exits(2));
  ASSERT_THAT(result.err, ContainsRegex("needs .* KiB .* has 244.1 KiB; train.micro_batch: [0-9]+ would fit"));
  const int fits = std::stoi(result.err.substr(result.err.rfind(": ") + 2));
  EXPECT_THAT(
      small_run({"train.deterministic=false"}).train({}, {"train.micro_batch=" + std::to_string(fits)}, small_device),
      Exits(0));
  EXPECT_THAT(small_run({"train.deterministic=false"})
                  .train({}, {"train.micro_batch=" + std::to_string(fits + 1)}, small_device),
              Exits(2));
}

TEST(Memory, AWeightAboveTheLargestBufferIsNamed) {
  const ProgramOptions small_buffers{.environment = {{"CONVOY_TEST_DEVICE", "max_allocation=100000"}}};
  const ProgramResult result =
      small_run({"model.layers=[flatten, dense: {units: 200}, dense: {units: 4}]"}).train({}, {}, small_buffers);
  EXPECT_THAT(result, Exits(2));
  EXPECT_THAT(result.err, ContainsRegex("tensor '1.weight' .* needs 150.0 KiB, and the largest buffer .* is 97.7 KiB"));
}

}  // namespace
}  // namespace convoy::testing
