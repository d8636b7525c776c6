// What is decided without a device.

#include <gmock/gmock.h>

#include <bit>

#include "core/base/random.hpp"
#include "core/layers/network.hpp"
#include "parallel/reduce/statistics.hpp"
#include "parallel/reduce/sum_plan.hpp"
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

std::vector<std::string> sums_sent(const SumPlan& plan, const Assignment& assignment, int first_replica) {
  std::map<SumPlan::Place, std::string> held;
  const auto apply = [&](const SumPlan::Move& move) {
    held[move.into] = move.adds ? plus(held.at(move.into), held.at(move.from)) : held.at(move.from);
  };
  for (int replica = 0; replica < std::ssize(plan.after_micro_batch); ++replica) {
    int index = assignment[first_replica + replica].first;
    for (const auto& moves : plan.after_micro_batch[replica]) {
      held[{replica, 0}] = std::to_string(index++);
      for (const SumPlan::Move& move : moves) apply(move);
    }
  }
  for (const SumPlan::Move& move : plan.across_devices) apply(move);
  for (const SumOrder::Addition& addition : plan.on_host) apply({plan.parts[addition.into], plan.parts[addition.from]});
  std::vector<std::string> sent;
  for (const int part : plan.sent) sent.push_back(held.at(plan.parts[part]));
  return sent;
}

struct RandomJob {
  RandomJob(uint64_t seed, bool tree) {
    base::Random random(seed, base::RandomUse::synthetic);
    std::vector<int> replicas_of_rank(1 + random.below(5));
    std::vector<double> seconds;
    for (int& replicas : replicas_of_rank) {
      replicas = 1 + static_cast<int>(random.below(4));
      for (int i = 0; i < replicas; ++i) seconds.push_back(random.uniform(1, 8));
    }
    micro_batches = 1 + static_cast<int>(random.below(70));
    const Assignment assignment = assign_micro_batches(micro_batches, seconds);
    int first_replica = 0;
    for (int rank = 0; rank < std::ssize(replicas_of_rank); ++rank) {
      std::vector<int> contexts(replicas_of_rank[rank]);
      for (int& context : contexts) context = static_cast<int>(random.below(2));
      const SumPlan plan = plan_sum(assignment, {replicas_of_rank, rank, contexts, tree});
      sent.push_back(sums_sent(plan, assignment, first_replica));
      order = plan.across_ranks;
      first_replica += replicas_of_rank[rank];
    }
  }

  int micro_batches = 0;
  std::vector<std::vector<std::string>> sent;
  SumOrder order;
};

TEST(SumPlans, GiveOneTreeOnAnyLayout) {
  for (uint64_t seed = 0; seed < 500; ++seed) {
    const RandomJob job(seed, true);
    std::vector<std::string> parts;
    for (size_t rank = 0; rank < job.sent.size(); ++rank) {
      ASSERT_EQ(job.order.parts_of_rank[rank], std::ssize(job.sent[rank])) << seed;
      parts.insert(parts.end(), job.sent[rank].begin(), job.sent[rank].end());
    }
    for (const SumOrder::Addition& addition : job.order.additions) {
      parts[addition.into] = plus(parts[addition.into], parts[addition.from]);
    }
    ASSERT_EQ(parts.front(), tree_of(0, job.micro_batches)) << seed;
  }
}

TEST(SumPlans, OtherwiseLeaveARankOnePartWithEachMicroBatchOnce) {
  for (uint64_t seed = 0; seed < 500; ++seed) {
    const RandomJob job(seed, false);
    std::string terms, expected;
    for (const auto& sent : job.sent) {
      ASSERT_LE(sent.size(), 1U) << seed;
      if (!sent.empty()) terms += sent.front() + "+";
    }
    std::erase_if(terms, [](char letter) { return letter == '(' || letter == ')'; });
    for (int index = 0; index < job.micro_batches; ++index) expected += std::to_string(index) + "+";
    ASSERT_EQ(terms, expected) << seed;
  }
}

TEST(SumPlans, AskNothingOfALoneMicroBatch) {
  const SumPlan plan = plan_sum({{0, 1}}, {{1}, 0, {0}, true});
  EXPECT_TRUE(plan.after_micro_batch[0][0].empty());
  EXPECT_EQ(plan.parts, (std::vector<SumPlan::Place>{{0, 0}}));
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

TEST(Stages, TwoHoldAtMostThreeQuartersEach) {
  const std::map<std::string, int> sides{{"resnet9", 32}, {"resnet18", 224}, {"resnet50", 224}, {"mobilenet_v2", 224}};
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
