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

}  // namespace
}  // namespace convoy::parallel
