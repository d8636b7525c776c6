#include "core/runtime/build_helpers.hpp"

#include <gtest/gtest.h>
#include <sys/wait.h>

#include <algorithm>
#include <optional>

#include "tests/support/device.hpp"
#include "tests/support/folders.hpp"

namespace convoy::runtime {
namespace {

// This executable is its own helper.
struct Serving : ::testing::Environment {
  void SetUp() override { serve_as_build_helper_if_asked(); }
};
const auto* const serving = ::testing::AddGlobalTestEnvironment(new Serving);

class Helpers : public ::testing::Test {
 protected:
  // So that helpers get the variables below.
  Helpers() { serve_as_build_helper_if_asked(); }

  static std::vector<ProgramSource> programs(int count) {
    std::vector<ProgramSource> sources(count, {.file = "own", .text = "__kernel void k(__global int* a) { *a = N; }"});
    for (int i = 0; i < count; ++i) sources[i].define("N", i);
    return sources;
  }

  // In either cache: PoCL keeps its own.
  int64_t cached_programs() const {
    return std::ranges::count_if(std::filesystem::recursive_directory_iterator(folder.path()), [](const auto& entry) {
      return entry.path().filename() == "program.bc" || entry.path().parent_path().filename() == "programs";
    });
  }

  static bool has_children() {
    siginfo_t child{};
    return waitid(P_ALL, 0, &child, WEXITED | WNOWAIT | WNOHANG) == 0;
  }

  const Device& device = testing::test_device();
  const testing::ScratchFolder folder;
  const testing::ScopedVariable convoy_cache{"CONVOY_CACHE_DIR", folder.path()};
  const testing::ScopedVariable pocl_cache{"POCL_CACHE_DIR", folder.path()};
};

TEST_F(Helpers, ShareOutTheProgramsAndFillTheCache) {
  const BuildHelpers helpers(device, programs(3), 2);
  int finished = 0;
  for (int status = 0; wait(&status) > 0; ++finished) EXPECT_EQ(status, 0);
  EXPECT_EQ(finished, 2);
  EXPECT_EQ(cached_programs(), 3);
}

TEST_F(Helpers, DoNotOutliveTheirOwner) {
  {
    const BuildHelpers helpers(device, programs(1000), 1);
    EXPECT_TRUE(has_children());
  }
  EXPECT_FALSE(has_children());
}

TEST_F(Helpers, AreOneTeamForACache) {
  std::optional<BuildHelpers> first(std::in_place, device, programs(1000), 1);
  const BuildHelpers second(device, programs(1000), 1);
  first.reset();
  EXPECT_FALSE(has_children());
}

TEST_F(Helpers, AreNotStartedWhereTheCacheCannotBeWritten) {
  const testing::ScopedVariable no_folder("CONVOY_CACHE_DIR", "/dev/null/convoy");
  const BuildHelpers helpers(device, programs(1000), 1);
  EXPECT_FALSE(has_children());
}

TEST_F(Helpers, AreNotStartedForAFewPrograms) {
  const BuildHelpers helpers = BuildHelpers::as_needed(device, programs(2));
  EXPECT_FALSE(has_children());
}

}  // namespace
}  // namespace convoy::runtime
