#include <sched.h>
#include <unistd.h>

#include <cmath>

#include "core/base/files.hpp"
#include "tests/parallel/small_run.hpp"
#include "tests/support/device.hpp"

namespace convoy::testing {
namespace {

TEST(Deterministic, GivesTheSameBitsOnAnyLayoutAndBucketSize) {
  const std::vector<std::pair<Layout, std::string>> layouts{
      {{1, 2}, "0.001"}, {{2, 1}, "16"}, {{3, 1}, "0.001"}, {{5, 2}, "0.004"}};
  for (const auto& [layout, bucket_mb] : layouts) {
    SCOPED_TRACE(layout.ranks);
    const TrainingRun run = small_run({"parallel.bucket_mb=" + bucket_mb});
    ASSERT_THAT(run.train(layout), Exits(0));
    expect_same_as_unbroken(run);
  }
}

TEST(Pipelines, CutLayersWhoseNamesRepeat) {
  const Arguments model{
      "model.layers=[flatten, dense: {units: 6}, tanh: {name: act}, sigmoid: {name: '6'}, dense: {units: 6}, tanh: "
      "{name: act}, dense: {units: 4}]",
      "train.micro_batch=2", "train.epochs=1", "data.samples=40"};
  const TrainingRun whole = small_run(model), cut = small_run(model);
  ASSERT_THAT(whole.train(), Exits(0));
  ASSERT_THAT(cut.train({1, 3}, {"parallel.pipeline_stages=3"}), Exits(0));
  for (const auto& [name, tensor] : whole.model()) {
    EXPECT_THAT(cut.model().at(name).values, ::testing::Pointwise(::testing::FloatNear(1e-5F), tensor.values)) << name;
  }
}

TEST(Deterministic, HoldsWhileBalanceChangesTheAssignment) {
  const TrainingRun run = small_run({"parallel.balance=true"});
  ASSERT_THAT(run.train({2, 2}), Exits(0));
  expect_same_as_unbroken(run);
}

void expect_rules_hold(const TrainingRun& run, const ProgramOptions& options) {
  const ProgramResult result =
      Program(Arguments{"env", with_spy()} + run.command({"parallel.devices=[0, 1]"}), options).wait();
  ASSERT_THAT(result, Exits(0));
  EXPECT_THAT(result.err, HasSubstr("spy: 2 devices"));
  EXPECT_THAT(result.err, Not(HasSubstr("spy: broken")));
}

TEST(CrossDeviceRules, HoldInAllreducesAndPipelines) {
  const std::optional<Environment> two_devices = two_whole_devices();
  if (!two_devices) GTEST_SKIP() << "needs PoCL";
  for (const Arguments& settings : {Arguments{"parallel.bucket_mb=0.001"}, Arguments{"parallel.pipeline_stages=2"},
                                    Arguments{"train.deterministic=false", "parallel.overlap=false"}}) {
    expect_rules_hold(small_run(settings), {.environment = *two_devices});
  }
}

TEST(CrossDeviceRules, HoldAcrossRanks) {
  const std::optional<Environment> two_devices = two_whole_devices();
  if (!two_devices) GTEST_SKIP() << "needs PoCL";
  const TrainingRun run = small_run({"parallel.bucket_mb=0.001"});
  ASSERT_NO_FATAL_FAILURE(expect_rules_hold(run, {.ranks = 2, .environment = *two_devices}));
  expect_same_as_unbroken(run);
}

TEST(Contexts, OneForEachDeviceGivesTheSameBits) {
  const TrainingRun replicas = small_run({"parallel.context=per_device"});
  ASSERT_THAT(replicas.train({1, 2}), Exits(0));
  expect_same_as_unbroken(replicas);
  const TrainingRun shared = small_run({"parallel.pipeline_stages=2"});
  const TrainingRun apart = small_run({"parallel.pipeline_stages=2", "parallel.context=per_device"});
  ASSERT_THAT(shared.train({1, 2}), Exits(0));
  ASSERT_THAT(apart.train({2, 2}), Exits(0));
  expect_same_bits(apart, shared);
}

// An epoch's last batch, of 7 samples, is one micro-batch, so one context holds its whole gradient.
TEST(Platforms, ShareABatchOfAnySize) {
  std::optional<Environment> apart = two_whole_devices();
  if (!apart) GTEST_SKIP() << "needs PoCL";
  apart->at("CONVOY_TEST_DEVICE") += ",own_context=1";
  const TrainingRun alone = small_run({"train.micro_batch=7"});
  ASSERT_THAT(alone.train(), Exits(0));
  for (const int ranks : {1, 2}) {
    const TrainingRun run = small_run({"train.micro_batch=7", "parallel.devices=[0, 1]"});
    ASSERT_THAT(run.train({ranks, 1}, {}, {.environment = *apart}), Exits(0));
    expect_same_bits(run, alone);
  }
}

TEST(Settings, ThatDoNotGoTogetherAreRefusedByKey) {
  const std::map<std::string, std::string> refusals{{"parallel.sync_batch_norm=true", "at most one micro-batch"},
                                                    {"parallel.pipeline_stages=2", "parallel.pipeline_stages"},
                                                    {"parallel.compression=bf16", "compression"},
                                                    {"parallel.transport=nccl", "cannot go with train.deterministic"},
                                                    {"parallel.transport=peer", "peer cannot work here"},
                                                    {"parallel.devices=[99]", "no device 99"}};
  for (const auto& [setting, complaint] : refusals) {
    const ProgramResult result = small_run({"parallel.devices=cpu"}).train({}, {setting});
    EXPECT_THAT(result, Exits(2));
    EXPECT_THAT(result.err, HasSubstr(complaint));
  }
}

TEST(Notices, NameTheFlagThatCures) {
  const Arguments brief{"train.stop_after_steps=1"};
  const ProgramResult lost = small_run().train({}, brief, {.environment = {{"SLURM_STEP_NUM_TASKS", "4"}}});
  EXPECT_THAT(lost.out + lost.err, HasSubstr("srun --mpi=pmix"));
  if (sysconf(_SC_NPROCESSORS_ONLN) == 1) return;
  const Arguments on_this_core{"taskset", "-c", std::to_string(sched_getcpu())};
  const ProgramResult bound = Program(on_this_core + small_run().command(brief), {.ranks = 1}).wait();
  EXPECT_THAT(bound.out + bound.err, HasSubstr("--bind-to none"));
}

TEST(Reports, HoldTimesNormsAndATrace) {
  const TrainingRun run =
      small_run({"train.log_norms=true", "train.log_every=2", "train.trace=true", "train.epochs=1"});
  ASSERT_THAT(run.train({2, 1}), Exits(0));
  const std::vector<MetricRow> rows = run.rows();
  // Batch norm begins by giving 26 samples of 8 x 8 x 8 a variance of 1.
  EXPECT_NEAR(rows.front().values.at("activation_norms/1"), std::sqrt(26 * 512), 2);
  EXPECT_GT(rows.front().values.at("gradient_norms/0"), 0);
  const auto& epoch = rows.back().values;
  EXPECT_GT(epoch.at("communication_seconds"), 0);
  EXPECT_LE(epoch.at("data_seconds") + epoch.at("compute_seconds") + epoch.at("communication_seconds"),
            1.001 * epoch.at("train_samples") / epoch.at("images_per_second"));
  const std::string trace = base::read_file(run.folder() / "trace.json");
  for (const char* part : {"replica 1 compute", "apply_gradients", "download a bucket", "sum a bucket"}) {
    EXPECT_NE(trace.find(part), std::string::npos) << part;
  }
}

}  // namespace
}  // namespace convoy::testing
