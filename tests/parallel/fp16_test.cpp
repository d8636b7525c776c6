// Loss scaling in whole runs. The scale starts too high for a batch of one, so some steps overflow.

#include "tests/parallel/small_run.hpp"

namespace convoy::testing {
namespace {

const Arguments in_fp16{"train.precision=fp16", "train.batch_size=1", "train.micro_batch=1",
                        "train.epochs=1",       "data.samples=20",    "optimizer.lr=0.1"};

std::vector<double> scales_of(const TrainingRun& run) {
  std::vector<double> scales;
  for (const MetricRow& row : run.rows()) {
    if (row.kind == "step") scales.push_back(row.values.at("loss_scale"));
  }
  return scales;
}

TEST(Fp16, SkipsTheSameStepsOnAnyLayoutAndResumesToTheSameBits) {
  const TrainingRun whole = small_run(in_fp16), broken = small_run(in_fp16);
  ASSERT_THAT(whole.train(), Exits(0));
  const std::vector<double> scales = scales_of(whole);
  EXPECT_LT(scales.at(8), scales.front());

  ASSERT_THAT(broken.train({2, 1}, {"train.stop_after_steps=9"}), Exits(75));
  ASSERT_THAT(broken.train({1, 2}, {"train.stop_after_steps=12"}), Exits(75));
  ASSERT_THAT(broken.train({1, 2}, {"parallel.pipeline_stages=2"}), Exits(0));
  EXPECT_EQ(scales_of(broken), scales);
  expect_same_bits(broken, whole);
}

TEST(Fp16, AnOverflowDoesNotStopDebuggingButADivergedRunStops) {
  EXPECT_THAT(small_run(in_fp16).train({}, {"train.debug=true", "train.stop_after_steps=9"}), Exits(75));
  const ProgramResult result = small_run(in_fp16).train({}, {"optimizer.lr=1e6"});
  EXPECT_THAT(result, Exits(1));
  EXPECT_THAT(result.err, HasSubstr("the loss is not finite"));
}

}  // namespace
}  // namespace convoy::testing
