#include "parallel/step/schedule.hpp"

#include <gtest/gtest.h>

#include <set>

namespace convoy::parallel {
namespace {

using Kind = Action::Kind;

// A forward segment, and two backward segments that each finish a bucket.
const std::vector<plan::Segment> three_segments{
    {.ends_forward = true}, {.finished_buckets = {0}}, {.finished_buckets = {1}}};

// One stage's segments and buckets: F, B or R (repeated) with the turn, "x" for an exchange, "[n]" for a bucket.
std::string outline_of(const Schedule& schedule, int stage = 0) {
  std::string text;
  for (const Action& action : schedule) {
    if (action.stage != stage) continue;
    if (action.kind == Kind::compute)
      text += (action.pass == Pass::forward ? " F" : " B") + std::to_string(action.turn);
    if (action.kind == Kind::recompute) text += " R" + std::to_string(action.turn);
    if (action.kind == Kind::exchange) text += " x";
    if (action.kind == Kind::release) text += " [" + std::to_string(action.index) + "]";
  }
  return text.substr(1);
}

TEST(Schedules, ReleaseEachBucketAsBackwardFinishesIt) {
  const std::vector<StageOutline> stages{{three_segments, 2}};
  EXPECT_EQ(outline_of(make_schedule(stages, 2, false)), "F0 B0 [0] B0 [1] F1 B1 [0] B1 [1]");
}

TEST(Schedules, ComputeForAnIdleReplicaOnlyIfOthersNeedItsStatistics) {
  std::vector<plan::Segment> segments = three_segments;
  segments.insert(segments.begin(), plan::Segment{.exchange = ir::Exchange{}});
  const std::vector<StageOutline> stages{{segments, 2}};
  EXPECT_EQ(outline_of(make_schedule(stages, 0, false)), "[0] [1]");
  EXPECT_EQ(outline_of(make_schedule(stages, 0, true)), "F0 x F0 B0 [0] B0 [1]");
  EXPECT_EQ(make_schedule(stages, 0, false).front().kind, Kind::load);
}

TEST(Schedules, AlternateThePassesOfAPipeline) {
  const std::vector<plan::Segment> segments{{.ends_forward = true}, {}};
  const std::vector<StageOutline> stages(3, {segments, 0});
  const Schedule schedule = make_schedule(stages, 3, false);
  EXPECT_EQ(outline_of(schedule, 0), "F0 F1 F2 R0 B0 R1 B1 R2 B2");
  EXPECT_EQ(outline_of(schedule, 1), "F0 F1 R0 B0 F2 R1 B1 R2 B2");
  EXPECT_EQ(outline_of(schedule, 2), "F0 B0 F1 B1 F2 B2");
  EXPECT_EQ(outline_of(make_schedule(stages, 1, false), 0), "F0 B0");
}

TEST(Schedules, ReceiveOnlyWhatHasBeenSent) {
  for (int count = 1; count <= 5; ++count) {
    for (int micro_batches = 0; micro_batches <= 7; ++micro_batches) {
      std::set<std::tuple<int, Pass, int>> sent;
      for (const Action& action :
           make_schedule(std::vector<StageOutline>(count, {three_segments, 2}), micro_batches, false)) {
        if (action.kind == Kind::send) sent.emplace(action.stage, action.pass, action.turn);
        const int sender = action.pass == Pass::forward ? action.stage - 1 : action.stage + 1;
        if (action.kind != Kind::receive || sender < 0 || sender == count) continue;
        EXPECT_TRUE(sent.contains({sender, action.pass, action.turn})) << count << " stages, " << micro_batches;
      }
      EXPECT_EQ(std::ssize(sent), 2 * count * std::max(micro_batches, 1));
    }
  }
}

}  // namespace
}  // namespace convoy::parallel
