#include "core/data/feed/run_order.hpp"

#include <fmt/core.h>

#include <fstream>
#include <numeric>
#include <set>

#include "core/data/feed/image_store.hpp"
#include "core/data/limits.hpp"
#include "tests/data/support/makers.hpp"

namespace convoy::data {
namespace {

TEST(RunOrder, TakesEverySampleOnce) {
  for (const int64_t samples : {1, 31, 1024, 5000, 70'001}) {
    for (const int64_t batch_size : {1, 96, 256, 4096}) {
      const RunOrder order(samples, batch_size, 3, 2);
      std::vector<int64_t> taken, all(samples);
      for (int64_t position = 0; position < samples; ++position) taken.push_back(order.at(position).sample);
      std::ranges::sort(taken);
      std::iota(all.begin(), all.end(), 0);
      EXPECT_TRUE(taken == all) << samples << " in batches of " << batch_size;
    }
  }
}

TEST(RunOrder, EachRankReadsLongRunsThatItAloneUses) {
  constexpr int64_t samples = 300 * RunOrder::least_streams, batch_size = 256, share = 32;
  const RunOrder order(samples, batch_size, 1, 1);
  std::vector<int64_t> reader(samples, -1);
  int64_t reads = 0, read_twice = 0, unread = 0, waiting = 0, most_waiting = 0;
  for (int64_t position = 0; position < samples; ++position) {
    const auto [sample, run] = order.at(position);
    const int64_t rank = position % batch_size / share;
    reads += run > 0 ? 1 : 0;
    for (int64_t at = sample; at < sample + run; ++at) read_twice += std::exchange(reader.at(at), rank) >= 0 ? 1 : 0;
    unread += reader[sample] != rank ? 1 : 0;
    most_waiting = std::max(most_waiting, waiting += run - 1);
  }
  EXPECT_EQ(read_twice, 0);
  EXPECT_EQ(unread, 0);
  EXPECT_GT(samples / reads, 25);
  EXPECT_LT(most_waiting, 20 * RunOrder::least_streams);
}

// Shards are often written class by class.
TEST(RunOrder, MixesSortedClassesAsWellAsAFullShuffle) {
  constexpr int64_t class_samples = 200, samples = 1000 * class_samples, batch_size = 256;
  const auto classes_in_batches = [&](const auto& sample_at) {
    size_t sum = 0;
    for (int64_t first = 0; first < samples; first += batch_size) {
      std::set<int64_t> classes;
      for (int64_t at = first; at < std::min(first + batch_size, samples); ++at)
        classes.insert(sample_at(at) / class_samples);
      sum += classes.size();
    }
    return static_cast<double>(sum);
  };
  const RunOrder runs(samples, batch_size, 1, 1), next_epoch(samples, batch_size, 1, 2);
  const EpochOrder full(samples, true, 1, 1);
  EXPECT_GT(classes_in_batches([&](int64_t at) { return runs.at(at).sample; }),
            0.99 * classes_in_batches([&](int64_t at) { return full.sample_at(at); }));
  int repeats = 0;
  for (int64_t at = 0; at < samples; ++at) repeats += runs.at(at).sample == next_epoch.at(at).sample ? 1 : 0;
  EXPECT_LT(repeats, 100);
}

class LargeShards : public DataFiles {
 protected:
  // The images are holes in the file.
  void write_shard(int samples) {
    constexpr size_t image_bytes = 1 << 20, block = 512;
    std::ofstream shard(write("set.tar", ""), std::ios::binary);
    const std::string image(image_bytes, '\0');
    for (int sample = 0; sample < samples; ++sample) {
      shard << tar_member(fmt::format("{}.jpg", sample), image).substr(0, block);
      shard.seekp(image_bytes, std::ios::cur) << tar_member(fmt::format("{}.cls", sample), std::to_string(sample % 2));
    }
    shard << std::string(2 * block, '\0');
    spec = {.format = config::DataFormat::tar, .train = {.path = {path("set.tar")}}, .shape = {{3, 8, 8}}};
  }
};

TEST_F(LargeShards, AreShuffledInRunsUnlessARunBeganOtherwise) {
  write_shard(4);
  EXPECT_FALSE(open().train->info().shuffles_in_runs);
  write_shard((max_fully_shuffled_bytes >> 20) + 1);
  const auto in_runs = open().train;
  EXPECT_TRUE(in_runs->info().shuffles_in_runs);
  spec.shuffle = false;
  const auto plain = open().train;
  EXPECT_EQ(classes_of(*in_runs), classes_of(*plain));
  spec.shuffle = true;
  for (const auto& began : {in_runs, plain}) {
    OpenOptions resuming = options();
    resuming.resumes_on = [&](const Dataset& set) { return set.info().fingerprint == began->info().fingerprint; };
    const DatasetInfo resumed = open_splits(spec, resuming).train->info();
    EXPECT_EQ(resumed.shuffles_in_runs, began == in_runs);
    EXPECT_EQ(resumed.fingerprint, began->info().fingerprint);
  }

  const StoreInputs inputs{{},
                           in_runs,
                           {.seed = 5, .shuffle = true, .batch_size = 64},
                           Augmentation({}, in_runs->info(), 5),
                           Sampler(*in_runs, {}, true, 5)};
  SampleList list;
  inputs.list_samples({2, 70, 1}, list);
  const RunOrder::Place expected = RunOrder(in_runs->info().samples, 64, 5, 2).at(70);
  EXPECT_EQ(list.entries.at(0).sample, expected.sample);
  EXPECT_EQ(list.entries.at(0).read_ahead, expected.run);
}

}  // namespace
}  // namespace convoy::data
