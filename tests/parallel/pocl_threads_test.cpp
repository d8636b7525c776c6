#include "parallel/setup/pocl_threads.hpp"

#include <gtest/gtest.h>

namespace convoy::parallel {
namespace {

TEST(PoclThreads, AreARanksShareOfTheJobsCores) {
  EXPECT_EQ(pocl_threads_for({64, 64}, 8, true), 8);
  EXPECT_EQ(pocl_threads_for({32, 64}, 8, true), 8);
  EXPECT_EQ(pocl_threads_for({3, 64}, 8, true), 3);
  EXPECT_EQ(pocl_threads_for({4, 64}, 1, false), 4);
}

TEST(PoclThreads, AreLeftAloneWhereTheShareIsNotSure) {
  EXPECT_EQ(pocl_threads_for({64, 64}, 1, true), std::nullopt);
  EXPECT_EQ(pocl_threads_for({16, 16}, 4, false), std::nullopt);
  EXPECT_EQ(pocl_threads_for({16, 4}, 2, false), std::nullopt);
}

TEST(PoclThreads, LeaveRoomForTwoSubDevices) {
  EXPECT_EQ(pocl_threads_for({1, 16}, 8, true), 2);
  EXPECT_EQ(pocl_threads_for({1, 2}, 2, true), std::nullopt);
}

TEST(PoclThreads, AreAllUsedByTheRanksDevice) {
  for (const runtime::HostCores cores : {runtime::HostCores{64, 64}, {32, 64}, {3, 64}}) {
    const int threads = pocl_threads_for(cores, 8, true).value_or(0);
    EXPECT_EQ(runtime::share_cores(threads, cores, {.sharers = 8}).units_each, threads);
  }
}

}  // namespace
}  // namespace convoy::parallel
