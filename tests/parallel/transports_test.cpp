#include <nlohmann/json.hpp>

#include "core/base/files.hpp"
#include "core/base/version.hpp"
#include "parallel/comm/communicator.hpp"
#include "parallel/reduce/transport_choice.hpp"
#include "tests/parallel/small_run.hpp"
#include "tests/support/device.hpp"

namespace convoy::testing {
namespace {

// With a dense layer of more than a million weights, a bucket passes in several rounds.
const Arguments wide_model{"model.layers=[flatten, dense: {units: 5701}, dense: {units: 4}]",
                           "optimizer={type: sgd, lr: 0.001}", "train.micro_batch=4", "train.epochs=1",
                           "data.samples=40"};
const Arguments unordered{"train.deterministic=false"};

// For `env`: the spy, and a stand-in for CUDA's driver where the devices are PoCL's.
Arguments with_fake_cuda() {
  return {with_spy() + ":" + (build_folder() / "tests/libfake_cuda.so").string(),
          "CONVOY_TEST_DEVICE=" + extended_variable("CONVOY_TEST_DEVICE", ',', "only=portable")};
}

// `hosts` has a letter for each rank.
ProgramResult train_on_hosts(const TrainingRun& run, const std::string& hosts, const Arguments& environment = {}) {
  return Program(Arguments{"env", with_spy(), "SPY_HOSTS=" + hosts} + environment + run.command(),
                 {.ranks = static_cast<int>(hosts.size())})
      .wait();
}

double final_loss(const TrainingRun& run) { return run.rows().back().values.at("val_loss"); }

TEST(HostTransport, AddsAsOneRankDoes) {
  const TrainingRun alone = small_run(wide_model);
  ASSERT_THAT(alone.train(), Exits(0));
  for (const char* hosts : {"aaa", "aab", "abba"}) {
    const TrainingRun run = small_run(wide_model);
    ASSERT_THAT(train_on_hosts(run, hosts), Exits(0));
    expect_same_bits(run, alone);
  }
  const TrainingRun run = small_run(wide_model + unordered);
  ASSERT_THAT(train_on_hosts(run, "abca"), Exits(0));
  EXPECT_NEAR(final_loss(run), final_loss(alone), 1e-5 * final_loss(alone));
  const TrainingRun rounded = small_run(wide_model + unordered + Arguments{"parallel.compression=bf16"});
  ASSERT_THAT(train_on_hosts(rounded, "aab"), Exits(0));
  EXPECT_NEAR(final_loss(rounded), final_loss(alone), 1e-3 * final_loss(alone));
}

TEST(HostTransport, SendsMessagesWhereRanksCannotShareMemory) {
  const TrainingRun run = small_run();
  const ProgramResult result = train_on_hosts(run, "aa", {"SPY_NO_LOCAL_SOCKETS=1"});
  ASSERT_THAT(result, Exits(0));
  EXPECT_EQ(count_of(result.err, "cannot share memory"), 1U);
  expect_same_as_unbroken(run);
}

TEST(Lanes, GiveTheSameBits) {
  for (const auto& [hosts, overlap] : {std::pair{"aaaa", "true"}, {"aabb", "false"}}) {
    const TrainingRun run =
        small_run({"parallel.bucket_mb=0.0001", "train.trace=true", std::string("parallel.overlap=") + overlap});
    ASSERT_THAT(train_on_hosts(run, hosts, {"SPY_CORES=64"}), Exits(0));
    expect_same_as_unbroken(run);
    EXPECT_THAT(base::read_file(run.folder() / "trace.json"), HasSubstr("communication 3"));
  }
}

TEST(Compression, RoundsGradientsButNotLosses) {
  const TrainingRun exact = small_run(unordered);
  const TrainingRun rounded = small_run(unordered + Arguments{"parallel.compression=bf16"});
  ASSERT_THAT(exact.train({2, 1}), Exits(0));
  ASSERT_THAT(rounded.train({2, 1}), Exits(0));
  EXPECT_EQ(rounded.rows()[0], exact.rows()[0]);
  EXPECT_FALSE(rounded.model() == exact.model());
  const double loss = exact.rows()[3].values.at("loss");
  EXPECT_NEAR(rounded.rows()[3].values.at("loss"), loss, 0.02 * loss);
}

TEST(PeerTransport, GivesTheHostTransportsBits) {
  if (!two_whole_devices()) GTEST_SKIP() << "needs PoCL";
  // With `split`, replicas share a GPU, and all buckets travel in one message.
  const std::vector<std::pair<std::string, Arguments>> cases{
      {"aba", wide_model},
      {"aa", {"parallel.split=2", "parallel.bucket_mb=0.001"}},
      {"aab", unordered + Arguments{"parallel.split=2", "parallel.compression=bf16"}}};
  for (const auto& [hosts, settings] : cases) {
    SCOPED_TRACE(hosts);
    const TrainingRun host = small_run(settings + Arguments{"parallel.transport=host"});
    const TrainingRun peer = small_run(settings + Arguments{"parallel.transport=peer"});
    ASSERT_THAT(train_on_hosts(host, hosts, with_fake_cuda()), Exits(0));
    const ProgramResult result = train_on_hosts(peer, hosts, with_fake_cuda());
    ASSERT_THAT(result, Exits(0));
    EXPECT_THAT(result.out, HasSubstr("transport: peer"));
    EXPECT_THAT(result.err, Not(HasSubstr("spy: broken")));
    expect_same_bits(peer, host);
  }
}

TEST(AutomaticTransport, PassesOverOneThatIsWrongAndSaysWhy) {
  if (!two_whole_devices()) GTEST_SKIP() << "needs PoCL";
  const TrainingRun run = small_run();
  const ProgramResult result = train_on_hosts(run, "aa", with_fake_cuda() + Arguments{"FAKE_CUDA_LOSES_COPIES=1"});
  ASSERT_THAT(result, Exits(0));
  EXPECT_THAT(result.out, ContainsRegex("transport: host .*not peer: [0-9]+ known values came out wrong; "
                                        "not nccl: train.deterministic"));
}

TEST(AutomaticTransport, CountsOnlyWhatTheBackwardPassDoesNotHide) {
  const auto chosen = [](size_t buckets, double backward_milliseconds) {
    std::vector<parallel::TriedTransport> tried(2);
    tried[0] = {.name = "overlapping",
                .milliseconds = 7,
                .hidden_milliseconds = parallel::hidden_milliseconds(7, buckets, backward_milliseconds)};
    tried[1] = {.name = "afterwards", .milliseconds = 3};
    return parallel::fastest_transport(tried).name;
  };
  EXPECT_EQ(chosen(25, 6), "overlapping");
  EXPECT_EQ(chosen(25, 2), "afterwards");
  EXPECT_EQ(chosen(1, 100), "afterwards");
}

ProgramResult doctor_on_two_ranks(const Arguments& environment, const Arguments& flags) {
  return Program(Arguments{"env"} + environment + convoy_command(Arguments{"doctor"} + flags), {.ranks = 2}).wait();
}

TEST(Doctor, ChecksEveryTransportThatWorks) {
  if (!two_whole_devices()) GTEST_SKIP() << "needs PoCL";
  const ProgramResult result =
      doctor_on_two_ranks(with_fake_cuda() + Arguments{"FAKE_CUDA_LOSES_COPIES=1"}, {"--json"});
  ASSERT_THAT(result, Exits(1));
  const nlohmann::json report = nlohmann::json::parse(result.out);
  EXPECT_EQ(report["chosen"], "host");
  EXPECT_GT(report["plain_mpi_ms"], 0);
  EXPECT_EQ(report["replicas"][1]["rank"], 1);
  ASSERT_EQ(report["transports"].size(), 2U);
  EXPECT_EQ(report["transports"][0]["wrong"], 0);
  EXPECT_GT(report["transports"][0]["ms"], 0);
  EXPECT_EQ(report["transports"][1]["name"], "peer");
  EXPECT_GT(report["transports"][1]["wrong"], 0);
}

TEST(Doctor, RefusesWhatCannotWork) {
  const std::map<std::string, std::string> refusals{{"parallel.transport=nccl", "nccl cannot work here"},
                                                    {"parallel.transport=pear", "peer"},
                                                    {"train.epochs=1", "only the keys of parallel"}};
  for (const auto& [setting, complaint] : refusals) {
    const ProgramResult result = doctor_on_two_ranks({}, {"--set", "parallel.devices=cpu", "--set", setting});
    EXPECT_THAT(result, Exits(2));
    EXPECT_EQ(count_of(result.err, complaint), 1U) << result.err;
  }
}

TEST(RunFolders, RecordWhereTheyRan) {
  const TrainingRun run = small_run({"train.epochs=1", "parallel.transport=host"});
  ASSERT_THAT(run.train({2, 1}), Exits(0));
  const nlohmann::json job = nlohmann::json::parse(base::read_file(run.folder() / "run.json"))["job"];
  EXPECT_EQ(job["version"], std::string(base::version()));
  EXPECT_EQ(job["transport"], "host");
  ASSERT_EQ(job["replicas"].size(), 2U);
  EXPECT_EQ(job["replicas"][1]["host"], parallel::host_name());
  EXPECT_EQ(job["replicas"][1]["device"], test_device().abilities().name);
}

TEST(Check, SharesTheBatchAmongRanks) {
  const auto device_bytes = [](const Arguments& flags) {
    const Arguments check{"check", source_folder() / "tests/parallel/files/small.yaml", "--json", "--set",
                          "train={batch_size: 26}"};
    return nlohmann::json::parse(run_convoy(check + flags).out)["device_bytes"].get<int64_t>();
  };
  EXPECT_EQ(device_bytes({"--ranks", "4"}), device_bytes({"--set", "train.batch_size=7"}));
  EXPECT_LT(device_bytes({"--ranks", "4"}), device_bytes({}));
}

TEST(AutomaticTransport, KeepsAResumedRunsOrderOfSums) {
  const TrainingRun run = small_run(unordered);
  ASSERT_THAT(run.train({1, 2}, {"train.stop_after_steps=1"}), Exits(75));
  EXPECT_THAT(run.train({1, 2}).out, HasSubstr("not nccl: this run began with another order of sums"));
}

TEST(SyncBatchNorm, CrossesHostsWithTheSameStatistics) {
  const Arguments settings{"parallel.sync_batch_norm=true", "train.micro_batch=9", "train.epochs=1"};
  const TrainingRun one_host = small_run(settings), two_hosts = small_run(settings);
  ASSERT_THAT(one_host.train({3, 1}), Exits(0));
  ASSERT_THAT(train_on_hosts(two_hosts, "aba"), Exits(0));
  expect_same_bits(two_hosts, one_host);
}

}  // namespace
}  // namespace convoy::testing
