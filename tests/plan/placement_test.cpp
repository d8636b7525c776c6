#include "core/plan/placement.hpp"
#include "core/backends/binding.hpp"
#include "core/plan/overlap.hpp"

#include <gtest/gtest.h>

#include "core/base/random.hpp"
#include "core/ir/graph.hpp"
#include "core/ir/step_state.hpp"
#include "tests/plan/support.hpp"

namespace convoy::plan {
namespace {

using samples::hopper;

bool collide(const Spot& a, const Spot& b) {
  return a.buffer == b.buffer && a.offset < b.offset + b.bytes && b.offset < a.offset + a.bytes;
}

TEST(Packing, KeepsRandomLifetimesApartAlignedAndBelowTheLimit) {
  for (uint64_t seed = 0; seed < 50; ++seed) {
    base::Random random(seed, base::RandomUse::synthetic);
    std::vector<Lifetime> lives(60);
    for (Lifetime& life : lives) {
      life = {.bytes = 1 + random.below(3000), .first = random.below(30), .alone = random.below(10) == 0};
      life.last = life.first + random.below(8);
    }
    const uint64_t limit = 2500 + random.below(20000);
    const Packing packing = pack(lives, 128, limit);
    for (size_t i = 0; i < lives.size(); ++i) {
      const Spot& spot = packing.spots[i];
      EXPECT_EQ(spot.offset % 128, 0U);
      EXPECT_LE(spot.offset + lives[i].bytes, packing.buffer_bytes[spot.buffer]);
      EXPECT_TRUE(spot.offset == 0 || spot.offset + spot.bytes <= limit);
      for (size_t j = 0; j < i; ++j) {
        const bool meet = lives[i].first <= lives[j].last && lives[j].first <= lives[i].last;
        EXPECT_FALSE(meet && collide(spot, packing.spots[j])) << seed;
        EXPECT_FALSE((lives[i].alone || lives[j].alone) && spot.buffer == packing.spots[j].buffer) << seed;
      }
    }
  }
}

TEST(Packing, NeedsTwoTensorsRoomForAChain) {
  std::vector<Lifetime> chain;
  for (size_t i = 0; i < 20; ++i) chain.push_back({1024, i, i + 1});
  EXPECT_EQ(pack(chain, 512, 1 << 20).buffer_bytes, std::vector<uint64_t>{2048});
}

TEST(Placement, GivesNoMemoryToWhatIsFusedAway) {
  const ir::Graph graph = samples::add_relu_graph();
  const backends::Sites sites(graph, {});
  const Placement placement =
      place(graph, select(sites, {{&samples::planted_variant<samples::Flaw::none>}}), hopper, false);
  EXPECT_FALSE(placement.values[graph.ops[0].as<ir::Add>()->y]);
}

TEST(Placement, FitsResNet50AtBatch256In11GiB) {
  const layers::Network network = layers::make_network({.preset = "resnet50"}, {3, 224, 224}, 1000);
  const ir::Graph graph = layers::training_graph(network, {}, {256, base::DType::bf16});
  uint64_t bytes = planned_bytes(graph, hopper, {.deterministic = true});
  // Masters, gradients, momentum and bf16 copies.
  for (const auto& bucket : lay_out_parameters(graph, {}).buckets) bytes += bucket.count * 14;
  EXPECT_LE(bytes, uint64_t{11} << 30);
  RecordProperty("bytes", std::to_string(bytes));
}

TEST(Overlap, SharesNoMemoryWithWhatRunsBesideItAndEndsBeforeItsBucket) {
  const layers::Network network = layers::make_network({.preset = "resnet18"}, {3, 224, 224}, 1000);
  const ir::Graph graph = rewritten(layers::training_graph(network, {}, {128, base::DType::bf16}), {hopper}, {});
  const ParameterLayout layout = lay_out_parameters(graph, {4 << 20});
  const backends::Sites sites(graph, {hopper});
  Selection selection = select(sites, rules_of(sites.target(), {.deterministic = true}));
  plan_overlaps(sites, {.overlap = OverlapRules{}}, layout, selection);
  const Placement placement = place(graph, selection, hopper, false);
  const Segments cuts = cut_into_segments(graph, selection, layout);
  const auto spots_of = [&](size_t choice, const auto& wanted) {
    std::vector<Spot> spots = placement.scratch[choice];
    for (const ir::ValueId id : backends::values_named_by(selection[choice].recipe)) {
      if (placement.values[id] && wanted(id)) spots.push_back(*placement.values[id]);
    }
    return spots;
  };
  int overlapped = 0;
  for (size_t choice = 0; choice < selection.size(); ++choice) {
    if (!selection[choice].joined_after) continue;
    ++overlapped;
    for (size_t beside = choice + 1; beside <= ends_after(selection, choice); ++beside) {
      const std::vector<ir::ValueId> written = outputs_of(sites.at(selection[beside].range));
      for (const Spot& theirs : spots_of(beside, [&](ir::ValueId id) { return std::ranges::count(written, id) > 0; })) {
        for (const Spot& own : spots_of(choice, [](ir::ValueId) { return true; })) EXPECT_FALSE(collide(own, theirs));
      }
    }
    const ir::ValueId gradient = sites.at(selection[choice].range).op<ir::ConvWeightGradient>()->dweight;
    const int bucket = layout.places[graph.values[gradient].parameter].bucket;
    for (size_t segment = 0; cuts.starts[segment + 1] <= ends_after(selection, choice); ++segment) {
      EXPECT_EQ(std::ranges::count(cuts.segments[segment].finished_buckets, bucket), 0);
    }
  }
  EXPECT_GE(overlapped, 13);
}

TEST(Overlap, LeavesComputeUnitsToTheNormsUnlessTheOrderOfSumsIsFixed) {
  const layers::Network network = layers::make_network({.preset = "resnet18"}, {3, 224, 224}, 1000);
  const ir::Graph graph = rewritten(layers::training_graph(network, {}, {128, base::DType::bf16}), {hopper}, {});
  const auto work_groups = [](const Choice& choice) {
    const auto& groups = std::get<ir::KernelLaunch>(choice.recipe.launches.front()).grid.groups;
    return groups[0] * groups[1];
  };
  for (const bool deterministic : {false, true}) {
    const backends::Sites sites(graph, {.device = hopper, .deterministic = deterministic});
    const Selection alone = select(sites, rules_of(sites.target(), {.deterministic = true}));
    Selection overlapped = alone;
    plan_overlaps(sites, {.overlap = OverlapRules{}}, {}, overlapped);
    int narrowed = 0;
    for (const Choice& choice : overlapped) {
      const Choice& before = *std::ranges::find_if(alone, [&](const Choice& each) {
        return each.range.prepare == choice.range.prepare && each.range.first == choice.range.first;
      });
      if (work_groups(choice) == work_groups(before)) continue;
      ++narrowed;
      EXPECT_TRUE(choice.joined_after);
      EXPECT_LT(work_groups(choice), work_groups(before));
    }
    EXPECT_EQ(narrowed > 0, !deterministic);
  }
}

TEST(ParameterLayout, KeepsParametersApartAndFrozenOnesLast) {
  layers::Network network = samples::small_network();
  network.freeze = {"0"};
  const ParameterLayout layout = lay_out_parameters(layers::training_graph(network, {}, {}), {3000, 1024});
  std::vector<Spot> taken{{size_t(layout.totals.bucket), uint64_t(layout.totals.offset), ir::total_count}};
  for (size_t i = 0; i < layout.parameters.size(); ++i) {
    const ParameterLayout::Place& place = layout.places[i];
    const Spot spot{size_t(place.bucket), uint64_t(place.offset), uint64_t(layout.parameters[i].count())};
    EXPECT_EQ(place.offset * sizeof(uint16_t) % 1024, 0U);
    EXPECT_LE(place.offset + layout.parameters[i].count(), layout.buckets[place.bucket].count);
    EXPECT_EQ(place.bucket > layout.totals.bucket, layout.parameters[i].name == "0.weight");
    EXPECT_EQ(layout.buckets[place.bucket].frozen, layout.parameters[i].frozen);
    for (const Spot& other : taken) EXPECT_FALSE(collide(spot, other));
    taken.push_back(spot);
  }
}

TEST(ParameterLayout, HasNoTinyBucketAndASmallLastOne) {
  constexpr int64_t wanted = 4 << 20;
  for (const char* preset : {"resnet50", "vit_small_patch16_224"}) {
    const ir::Graph graph =
        layers::training_graph(layers::make_network({.preset = preset}, {3, 224, 224}, 1000), {}, {});
    const std::vector<ParameterLayout::Bucket> buckets = lay_out_parameters(graph, {wanted}).buckets;
    for (size_t i = 0; i + 1 < buckets.size(); ++i) EXPECT_GE(buckets[i].count * 4, wanted / 8) << preset;
    EXPECT_LE(buckets.back().count * 4, wanted / 3) << preset;
  }
}

TEST(ParameterLayout, KeepsEachBucketWithinTheLargestAllocation) {
  const ir::Graph graph = layers::training_graph(layers::make_network({.preset = "resnet18"}, {3, 64, 64}, 10), {}, {});
  constexpr int64_t largest_filter = int64_t{512} * 512 * 9;
  for (const auto& bucket : lay_out_parameters(graph, {.max_allocation = largest_filter * 4}).buckets) {
    EXPECT_LE(bucket.count, largest_filter);
  }
}

TEST(ParameterLayout, FlattensFiltersWithChannelsInnermost) {
  const ParameterLayout layout =
      lay_out_parameters({.parameters = {{.name = "w", .shape = {2, 2, 1, 3}, .taps = 3}}}, {});
  const base::NamedTensors tensors{{"w", {{2, 2, 1, 3}, {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}}}};
  const std::vector<float> flat = flatten(layout, tensors).front();
  EXPECT_EQ(std::vector(flat.begin(), flat.begin() + 13),
            (std::vector<float>{0, 3, 1, 4, 2, 5, 6, 9, 7, 10, 8, 11, 0}));
  const std::span<const float> view = flat;
  EXPECT_TRUE(unflatten(layout, {&view, 1}) == tensors);
}

TEST(Segments, FinishEachBucketOnceInOrderAndAfterItsLastGradient) {
  const ir::Graph graph = samples::small_graph({.samples = 4, .sync_batch_norm = true});
  const ParameterLayout layout = lay_out_parameters(graph, {2048});
  const backends::Sites sites(graph, {hopper});
  const Selection selection = select(sites, rules_of(sites.target(), {.deterministic = true}));
  const Segments cuts = cut_into_segments(graph, selection, layout);
  int finished = 0, forward_ends = 0, exchanges = 0;
  for (size_t segment = 0; segment < cuts.segments.size(); ++segment) {
    for (size_t choice = cuts.starts[segment]; choice < cuts.starts[segment + 1]; ++choice) {
      for (const ir::ValueId id : outputs_of(sites.at(selection[choice].range))) {
        if (graph.values[id].storage != ir::Storage::gradient) continue;
        EXPECT_GE(layout.places[graph.values[id].parameter].bucket, finished);
      }
    }
    for (const int bucket : cuts.segments[segment].finished_buckets) EXPECT_EQ(bucket, finished++);
    forward_ends += cuts.segments[segment].ends_forward ? 1 : 0;
    exchanges += cuts.segments[segment].exchange ? 1 : 0;
  }
  EXPECT_EQ(finished, std::ssize(layout.buckets));
  EXPECT_EQ(cuts.starts.back(), selection.size());
  EXPECT_EQ(forward_ends, 1);
  EXPECT_EQ(exchanges, 4);
}

TEST(Operands, ResizeAGraphAsIfItWereMadeAnew) {
  const ir::Graph resized = ir::with_samples(samples::small_graph(), 7), fresh = samples::small_graph({.samples = 7});
  EXPECT_EQ(describe(resized), describe(fresh));
  for (size_t id = 0; id < fresh.values.size(); ++id) EXPECT_EQ(resized.values[id].count, fresh.values[id].count) << id;
}

}  // namespace
}  // namespace convoy::plan
