// What is decided without a device.

#include <gmock/gmock.h>

#include <bit>
#include <iterator>
#include <numeric>
#include <sstream>

#include "core/base/random.hpp"
#include "core/layers/network.hpp"
#include "parallel/reduce/statistics.hpp"
#include "parallel/reduce/sum_order.hpp"
#include "parallel/replica/stage_cuts.hpp"
#include "parallel/setup/device_choice.hpp"
#include "parallel/step/assignment.hpp"

namespace convoy::parallel {
namespace {

using ::testing::ElementsAre;

// Sums are written out, so that their order shows.
std::string plus(const std::string& left, const std::string& right) { return "(" + left + "+" + right + ")"; }

std::string tree_of(int first, int end) {
  if (end - first == 1) return std::to_string(first);
  const int middle = first + static_cast<int>(std::bit_floor(static_cast<unsigned>(end - first - 1)));
  return plus(tree_of(first, middle), tree_of(middle, end));
}

std::vector<std::string> parts_left(const Assignment& assignment, int replica, bool tree) {
  const Accumulation plan = plan_accumulation(assignment, replica, tree);
  std::map<int, std::string> slots;
  int index = assignment[replica].first;
  for (const auto& moves : plan.after_micro_batch) {
    slots[0] = std::to_string(index++);
    for (const Accumulation::Move& move : moves) {
      slots[move.into] = move.adds ? plus(slots.at(move.into), slots.at(move.from)) : slots.at(move.from);
    }
  }
  std::vector<std::string> parts;
  for (const int slot : plan.parts) parts.push_back(slots.at(slot));
  return parts;
}

// Replicas of any speeds on hosts in any order.
struct RandomJob {
  RandomJob(uint64_t seed, bool tree) {
    base::Random random(seed, base::RandomUse::synthetic);
    std::vector<int> host_of_replica(1 + random.below(12));
    std::vector<double> seconds;
    int hosts = 0;
    for (int& host : host_of_replica) {
      host = static_cast<int>(random.below(hosts + 1));
      hosts = std::max(hosts, host + 1);
      seconds.push_back(random.uniform(1, 8));
    }
    micro_batches = 1 + static_cast<int>(random.below(70));
    const Assignment assignment = assign_micro_batches(micro_batches, seconds);
    std::vector<std::string> sent;
    SumOrder order;
    for (int host = 0; host < hosts; ++host) {
      order = plan_sum_order(assignment, host_of_replica, host, tree);
      std::vector<std::string> parts;
      std::vector<int> counts;
      for (int replica = 0; replica < std::ssize(assignment); ++replica) {
        if (host_of_replica[replica] != host) continue;
        const std::vector<std::string> own = parts_left(assignment, replica, tree);
        parts.insert(parts.end(), own.begin(), own.end());
        counts.push_back(static_cast<int>(own.size()));
      }
      EXPECT_EQ(order.parts_of_replica, counts);
      EXPECT_EQ(order.parts_of_host[host], std::ssize(order.sent));
      for (const Addition& addition : order.on_host)
        parts[addition.into] = plus(parts[addition.into], parts[addition.from]);
      for (const int part : order.sent) sent.push_back(parts[part]);
    }
    sum = sent.front();
    for (const Addition& addition : order.across_hosts)
      sum = sent[addition.into] = plus(sent[addition.into], sent[addition.from]);
    most_sent = std::ranges::max(order.parts_of_host);
  }

  int micro_batches = 0, most_sent = 0;
  std::string sum;
};

TEST(SumOrders, GiveOneTreeOnAnyLayout) {
  for (uint64_t seed = 0; seed < 500; ++seed) {
    const RandomJob job(seed, true);
    ASSERT_EQ(job.sum, tree_of(0, job.micro_batches)) << seed;
  }
}

TEST(SumOrders, OtherwiseLeaveAHostOnePartAndHoldEachMicroBatchOnce) {
  for (uint64_t seed = 0; seed < 500; ++seed) {
    RandomJob job(seed, false);
    ASSERT_EQ(job.most_sent, 1) << seed;
    std::ranges::replace_if(
        job.sum, [](char letter) { return letter < '0'; }, ' ');
    std::istringstream text(job.sum);
    std::vector<int> terms(std::istream_iterator<int>(text), {}), expected(job.micro_batches);
    std::ranges::sort(terms);
    std::iota(expected.begin(), expected.end(), 0);
    ASSERT_EQ(terms, expected) << seed;
  }
}

TEST(SumOrders, AskNothingOfALoneMicroBatch) {
  const Accumulation plan = plan_accumulation({{0, 1}}, 0, true);
  EXPECT_TRUE(plan.after_micro_batch[0].empty());
  EXPECT_THAT(plan.parts, ElementsAre(0));
}

TEST(SumOrders, AddBf16InFp32) {
  std::vector<uint16_t> values{base::to_bf16(256), base::to_bf16(1), base::to_bf16(1), 0};
  const auto at = [&](int index) { return reinterpret_cast<std::byte*>(&values[index]); };
  add_in_order(base::DType::bf16, {at(0), at(1), at(2)}, std::vector<Addition>{{0, 1}, {0, 2}}, 1, at(3));
  EXPECT_EQ(base::from_bf16(values[3]), 258);
}

TEST(Assignments, FollowsSpeed) {
  EXPECT_EQ(assign_micro_batches(5, {1, 1, 1}), (Assignment{{0, 2}, {2, 4}, {4, 5}}));
  EXPECT_EQ(assign_micro_batches(9, {2, 1}), (Assignment{{0, 3}, {3, 9}}));
  EXPECT_EQ(assign_micro_batches(8, {100, 1}), (Assignment{{0, 0}, {0, 8}}));
}

TEST(Assignments, IgnoresNoise) {
  Assigner assigner(2, 1);
  const Batch batch{.samples = 9};
  EXPECT_FALSE(assigner.adopt({1.01, 1}, batch));
  EXPECT_TRUE(assigner.adopt({2, 1}, batch));
  EXPECT_EQ(assigner.assign(batch), (Assignment{{0, 3}, {3, 9}}));
}

std::vector<std::string> gpus_taken(const std::vector<Claim>& claims, size_t least = 1) {
  std::vector<std::string> taken;
  for (const Claim& claim : share_out(claims, least)) {
    taken.emplace_back();
    for (const std::string& key : claim.keys) taken.back() += key;
  }
  return taken;
}

TEST(DeviceChoice, GivesAHostsRanksDistinctGpus) {
  const Claim all{"x", {"a", "b", "c", "d"}}, pair{"x", {"a", "b"}};
  EXPECT_THAT(gpus_taken({all, all}), ElementsAre("ac", "bd"));
  EXPECT_THAT(gpus_taken({{"x", {"a"}}, {"x", {"b"}}}), ElementsAre("a", "b"));
  EXPECT_THAT(gpus_taken({pair, {"x", {"a"}}}), ElementsAre("b", "a"));
  EXPECT_THAT(gpus_taken({pair, {"y", {"a", "b"}}}), ElementsAre("ab", "ab"));
  EXPECT_THAT(gpus_taken({pair, {"x", {"a"}, true}}), ElementsAre("b", "a"));
}

TEST(DeviceChoice, DoublesUpOnlyWhenItMust) {
  const Claim pair{"x", {"a", "b"}};
  EXPECT_THAT(gpus_taken({pair, pair, pair}), ElementsAre("a", "b", "a"));
  EXPECT_THAT(gpus_taken({pair, pair}, 2), ElementsAre("ab", "ba"));
}

TEST(DeviceChoice, CountsAGpuOfTwoPlatformsOnce) {
  const runtime::Abilities gpu{.kind = runtime::DeviceKind::gpu};
  const std::vector<runtime::FoundDevice> found{{0, gpu, "a"}, {1, gpu, "b"}, {2, gpu, "a"}, {3, {}, ""}, {4, {}, ""}};
  EXPECT_EQ(eligible_devices(found, {}).size(), 2U);
  EXPECT_THAT(eligible_devices(found, {.devices = config::DeviceChoice::cpu}),
              ElementsAre(::testing::Field(&runtime::FoundDevice::number, 3)));
  EXPECT_THROW(eligible_devices({found.back()}, {.devices = config::DeviceChoice::gpu}), base::InputError);
}

TEST(DeviceChoice, PassesOverOutdatedDriversAndIntegratedGpus) {
  const runtime::Abilities discrete{.kind = runtime::DeviceKind::gpu};
  const runtime::Abilities integrated{.kind = runtime::DeviceKind::gpu, .shares_host_memory = true};
  const runtime::FoundDevice clover{0, discrete, "a", true}, beside{1, integrated, "b"}, rocm{2, discrete, "a"};
  const auto only = [](int number) { return ElementsAre(::testing::Field(&runtime::FoundDevice::number, number)); };
  EXPECT_THAT(eligible_devices({clover, beside, rocm}, {}), only(2));
  EXPECT_THAT(eligible_devices({clover, beside}, {}), only(1));
  EXPECT_THAT(eligible_devices({clover, {1}}, {}), only(1));
}

TEST(DeviceChoice, CountsOnlyFreeMemoryWhereTheDriverTells) {
  EXPECT_EQ(usable_bytes({.abilities = {.global_bytes = 100}}), 100U);
  EXPECT_EQ(usable_bytes({.abilities = {.global_bytes = 100}, .free_bytes = 30}), 30U);
}

TEST(DeviceChoice, SharesAContextExceptAmongNvidiaGpus) {
  using config::ContextSharing;
  const runtime::FoundDevice nvidia{.abilities = {.platform = "NVIDIA CUDA"}}, other;
  EXPECT_TRUE(needs_own_contexts({nvidia, nvidia}, ContextSharing::automatic));
  EXPECT_FALSE(needs_own_contexts({nvidia, nvidia}, ContextSharing::shared));
  EXPECT_FALSE(needs_own_contexts({other, other}, ContextSharing::automatic));
  EXPECT_TRUE(needs_own_contexts({other, other}, ContextSharing::per_device));
}

TEST(Stages, TwoHoldAtMostThreeQuartersEach) {
  const std::map<std::string, int> sides{
      {"resnet9", 32}, {"resnet18", 224}, {"resnet50", 224}, {"mobilenet_v2", 224}, {"vit_small_patch16_224", 224}};
  for (const auto& [preset, side] : sides) {
    const layers::Network network = layers::make_network({.preset = preset}, {3, side, side}, 10);
    for (const int samples : {8, 64}) {
      const ir::Graph graph = layers::training_graph(network, {}, {.samples = samples});
      const double share = static_cast<double>(fullest_stage_bytes(graph, choose_cuts(graph, 2))) /
                           static_cast<double>(fullest_stage_bytes(graph, {}));
      EXPECT_LE(share, 0.75) << preset << " at " << samples;
    }
  }
}

TEST(Statistics, MergeFarFromZeroAndPassOverAnEmptyReplica) {
  const std::vector<float> moments{1e6F, 1, 2, 0, 0, 0, 1e6F + 4, 1, 6};
  EXPECT_THAT(merge_statistics(ir::Exchange::Merge::moments, moments, 3), ElementsAre(1e6F + 3, 4, 8));
}

}  // namespace
}  // namespace convoy::parallel
