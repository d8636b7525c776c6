#include "core/runtime/disk_cache.hpp"

#include <gtest/gtest.h>

#include <thread>

#include "core/base/files.hpp"
#include "tests/support/device.hpp"
#include "tests/support/folders.hpp"

namespace convoy::runtime {
namespace {

class DiskCache : public ::testing::Test {
 protected:
  std::filesystem::path only_entry() const { return std::filesystem::directory_iterator(folder / "shelf")->path(); }

  const testing::ScratchFolder folder;
  const testing::ScopedVariable variable{"CONVOY_CACHE_DIR", folder.path()};
};

TEST_F(DiskCache, ReturnsWhatWasStoredUnderTheSameKey) {
  const std::string bytes("two\nlines\0and a zero", 20);
  EXPECT_TRUE(store_cached("shelf", "key", bytes));
  EXPECT_EQ(load_cached("shelf", "key"), bytes);
  EXPECT_EQ(load_cached("shelf", "other key"), std::nullopt);
  EXPECT_TRUE(has_cache_entry("shelf", "key"));
  EXPECT_FALSE(has_cache_entry("shelf", "other key"));
}

TEST_F(DiskCache, ReadsAnEntryOfVersion1) {
  store_cached("shelf", "key", "to be replaced");
  base::write_atomically(only_entry(), base::read_file(testing::source_folder() / "tests/runtime/files/entry_v1"));
  EXPECT_EQ(load_cached("shelf", "key"), "payload\n");
}

TEST_F(DiskCache, PassesOverEveryTruncationAndEveryChangedByte) {
  store_cached("shelf", "key", "payload");
  const std::string whole = base::read_file(only_entry());
  for (size_t at = 0; at < whole.size(); ++at) {
    std::string changed = whole;
    changed[at] ^= 1;
    for (const std::string& damaged : {whole.substr(0, at), changed}) {
      base::write_atomically(only_entry(), damaged, base::Durability::cache);
      EXPECT_EQ(load_cached("shelf", "key"), std::nullopt) << at;
    }
  }
}

TEST_F(DiskCache, DropsWhatCannotBeWritten) {
  base::write_atomically(folder / "shelf", "a file in the folder's place");
  EXPECT_FALSE(store_cached("shelf", "key", "payload"));
  EXPECT_EQ(load_cached("shelf", "key"), std::nullopt);
}

TEST_F(DiskCache, ShowsOnlyWholeEntriesToRacingWriters) {
  std::vector<std::thread> threads;
  for (char letter = 'a'; letter < 'e'; ++letter) {
    threads.emplace_back([letter] {
      for (int round = 0; round < 20; ++round) {
        EXPECT_TRUE(store_cached("shelf", "key", std::string(20000, letter)));
        const std::string seen = load_cached("shelf", "key").value_or("none");
        EXPECT_EQ(seen, std::string(20000, seen[0]));
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
}

TEST_F(DiskCache, FollowsTheXdgFolderUnlessOverridden) {
  const testing::ScopedVariable xdg("XDG_CACHE_HOME", "/caches");
  EXPECT_EQ(cache_folder(), folder.path());
  const testing::ScopedVariable none("CONVOY_CACHE_DIR", "");
  EXPECT_EQ(cache_folder(), "/caches/convoy");
}

}  // namespace
}  // namespace convoy::runtime
