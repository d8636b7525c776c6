#include "core/data/feed/augment.hpp"

#include <map>
#include <set>

#include "core/data/feed/order.hpp"
#include "core/data/sources/memory.hpp"
#include "core/data/worker_pool.hpp"
#include "tests/data/support/makers.hpp"

namespace convoy::data {
namespace {

using enum config::AugmentType;

TEST(Order, IsAPermutationThatChangesWithSeedAndEpoch) {
  const auto list = [](int64_t samples, uint64_t seed, int epoch) {
    std::vector<int64_t> order;
    for (int64_t at = 0; at < samples; ++at) order.push_back(EpochOrder(samples, true, seed, epoch).sample_at(at));
    return order;
  };
  for (const int64_t samples : {1, 2, 7, 256, 257, 5000}) {
    const auto order = list(samples, 1, 1);
    const std::set<int64_t> seen(order.begin(), order.end());
    EXPECT_EQ(std::ssize(seen), samples);
    EXPECT_EQ(*seen.rbegin(), samples - 1);
  }
  EXPECT_NE(list(50, 1, 1), list(50, 1, 2));
  EXPECT_NE(list(50, 1, 1), list(50, 2, 1));

  std::map<std::vector<int64_t>, int> counts;
  for (int epoch = 0; epoch < 2400; ++epoch) ++counts[list(4, 1, epoch)];
  ASSERT_EQ(counts.size(), 24);
  for (const auto& entry : counts) EXPECT_NEAR(entry.second, 100, 40);
}

TEST(Sampler, DrawsClassesEquallyAndGoesThroughEachBeforeItRepeats) {
  std::vector<int> labels(30, 0);
  labels[4] = labels[9] = labels[20] = 3;
  labels[7] = 1;
  const std::vector<float> images(30);
  const Sampler sampler(*dataset_in_memory({{1}, images, labels}), config::Sampling::balanced, true, 1);
  std::vector<int> seen(30);
  for (int epoch = 1; epoch <= 39; ++epoch) {
    std::map<int, int> classes;
    for (int at = 0; at < 30; ++at) {
      const int64_t sample = sampler.sample_for(epoch, EpochOrder(30, true, 1, epoch).sample_at(at));
      ++classes[labels[sample]], ++seen[sample];
    }
    ASSERT_EQ(classes, (std::map<int, int>{{0, 10}, {1, 10}, {3, 10}}));
  }
  for (int sample = 0; sample < 30; ++sample) EXPECT_EQ(seen[sample], 390 / std::ranges::count(labels, labels[sample]));
  EXPECT_THAT(refusal_of([&] {
                Sampler(*dataset_in_memory({{1}, images, {}, images}), config::Sampling::balanced, true, 1);
              }),
              HasSubstr("needs one class for each sample"));
}

std::vector<Region> many_draws(const config::AugmentSpec& spec) {
  const Augmentation augmentation({spec}, {.shape = {3, 40, 30}}, 5);
  std::vector<Region> draws;
  for (int sample = 0; sample < 4000; ++sample)
    draws.push_back(augmentation.draw(augmentation.stages()[0], 1, sample).region);
  return draws;
}

double mean_of(const std::vector<Region>& draws, const auto& measure) {
  double sum = 0;
  for (const Region& draw : draws) sum += measure(draw);
  return sum / static_cast<double>(draws.size());
}

TEST(Draws, HaveTheirDistributions) {
  std::set<std::pair<int, int>> shifts;
  for (const Region& draw : many_draws({.type = random_crop, .padding = 2}))
    shifts.emplace(draw.box.top, draw.box.left);
  EXPECT_EQ(shifts.size(), 25);
  EXPECT_EQ(*shifts.begin(), std::pair(-2, -2));
  EXPECT_NEAR(mean_of(many_draws({flip}), [](const Region& r) { return r.amount; }), 0.5, 0.03);
  for (const double alpha : {0.001, 0.2, 1.0, 8.0}) {
    const auto square = [](const Region& r) { return (r.amount - 0.5) * (r.amount - 0.5); };
    EXPECT_NEAR(mean_of(many_draws({.type = mixup, .alpha = alpha}), square) * (8 * alpha + 4), 1, 0.08) << alpha;
  }
  const auto area = [](const Region& r) { return r.box.height * r.box.width / 1200.0; };
  EXPECT_NEAR(mean_of(many_draws({.type = random_resized_crop, .scale = {0.1, 0.5}}), area), 0.3, 0.01);
  EXPECT_EQ(many_draws({.type = random_resized_crop, .scale = {1, 1}, .ratio = {2, 3}})[0].box, (Box{12, 0, 15, 30}));
}

TEST(Draws, FlipsAndErasingHaveTheirChances) {
  EXPECT_NEAR(mean_of(many_draws({.type = vertical_flip, .p = 0.2}), [](const Region& r) { return r.amount; }), 0.2,
              0.03);
  const auto erased = many_draws({.type = random_erasing, .p = 0.25, .erasing = {{0.1, 0.3}, {2, 3}}});
  EXPECT_NEAR(mean_of(erased, [](const Region& r) { return r.box.height * r.box.width / 1200.0; }), 0.05, 0.005);
  for (const Region& draw : erased) ASSERT_GE(draw.box.height, 1.7 * draw.box.width);

  const Augmentation alternating({{.type = flip, .alternate = true}}, {}, 5);
  const auto flips = [&](int epoch, int sample) {
    return alternating.draw(alternating.stages()[0], epoch, sample).region.amount;
  };
  float flipped = 0;
  for (int sample = 0; sample < 1000; ++sample) {
    ASSERT_EQ(flips(1 + sample % 3, sample) + flips(2 + sample % 3, sample), 1);
    flipped += flips(1, sample);
  }
  EXPECT_NEAR(flipped, 500, 50);
}

TEST(Draws, StayInsideTheImage) {
  for (const auto type : {random_resized_crop, cutout, cutmix, random_erasing}) {
    for (const Region& draw : many_draws({.type = type, .size = 50})) {
      const Box box = draw.box;
      ASSERT_TRUE(box.top >= 0 && box.height >= 0 && box.top + box.height <= 40);
      ASSERT_TRUE(box.left >= 0 && box.width >= 0 && box.left + box.width <= 30);
    }
  }
}

TEST(Augmentation, CropsOriginalsUnlessAnEarlierStepPlacesPixels) {
  const DatasetInfo files{.shape = {3, 8, 8}, .has_originals = true};
  EXPECT_TRUE(Augmentation({{flip}, {random_resized_crop}}, files, 0).crop_at_decoding(1, 0));
  EXPECT_FALSE(Augmentation({{cutout}, {random_resized_crop}}, files, 0).crop_at_decoding(1, 0));
}

TEST(Workers, RunEachTaskOnceAndReportTheFirstFailure) {
  WorkerPool pool(4);
  for (int round = 0; round < 50; ++round) {
    std::vector<int> runs(100);
    pool.for_each(100, [&](int64_t task) { ++runs[task]; });
    ASSERT_EQ(runs, std::vector(100, 1));
    const auto fail = [](int64_t task) {
      if (task >= 40) throw base::InputError(std::to_string(task));
    };
    ASSERT_EQ(refusal_of([&] { pool.for_each(100, fail); }), "40");
  }
}

}  // namespace
}  // namespace convoy::data
