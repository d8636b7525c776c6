#include "parallel/train/learning_rate.hpp"

#include <gtest/gtest.h>

namespace convoy::parallel {
namespace {

using config::ScheduleType;

TEST(Schedule, WarmsUpOverWholeSteps) {
  const config::ScheduleSpec schedule{.warmup_epochs = 0.45};
  EXPECT_DOUBLE_EQ(learning_rate(schedule, 2, 0, 10, 3), 0.5);
  EXPECT_DOUBLE_EQ(learning_rate(schedule, 2, 3, 10, 3), 2);
  EXPECT_DOUBLE_EQ(learning_rate(schedule, 2, 29, 10, 3), 2);
}

TEST(Schedule, DecaysOverTheStepsAfterTheWarmUp) {
  EXPECT_DOUBLE_EQ(learning_rate({ScheduleType::linear, 1}, 2, 10, 10, 4), 2);
  EXPECT_DOUBLE_EQ(learning_rate({ScheduleType::linear, 1}, 3, 20, 10, 4), 2);
  EXPECT_DOUBLE_EQ(learning_rate({ScheduleType::cosine, 1}, 2, 20, 10, 4), 1.5);
  EXPECT_DOUBLE_EQ(learning_rate({ScheduleType::cosine, 4}, 2, 41, 10, 4), 0);
}

TEST(Schedule, StepsAtEachMilestone) {
  const config::ScheduleSpec schedule{.type = ScheduleType::step, .milestones = {1, 3}, .gamma = 0.5};
  EXPECT_DOUBLE_EQ(learning_rate(schedule, 8, 9, 10, 4), 8);
  EXPECT_DOUBLE_EQ(learning_rate(schedule, 8, 10, 10, 4), 4);
  EXPECT_DOUBLE_EQ(learning_rate(schedule, 8, 30, 10, 4), 2);
}

TEST(Schedule, FallsNoLowerThanItsFloor) {
  EXPECT_DOUBLE_EQ(learning_rate({.type = ScheduleType::cosine, .min_lr = 1}, 3, 20, 10, 4), 2);
  EXPECT_DOUBLE_EQ(learning_rate({.type = ScheduleType::linear, .min_lr = 1}, 3, 30, 10, 4), 1.5);
  EXPECT_DOUBLE_EQ(learning_rate({.type = ScheduleType::step, .milestones = {1}, .min_lr = 1}, 3, 20, 10, 4), 1);
}

TEST(Schedule, JoinsPointsByLinesAndHoldsTheEnds) {
  const config::ScheduleSpec schedule{.type = ScheduleType::piecewise, .points = {{1, 0.5}, {2, 1}, {4, 0.25}}};
  for (const auto& [step, rate] : {std::pair{0, 1.0}, {15, 1.5}, {20, 2}, {30, 1.25}, {49, 0.5}})
    EXPECT_DOUBLE_EQ(learning_rate(schedule, 2, step, 10, 5), rate) << step;
}

}  // namespace
}  // namespace convoy::parallel
