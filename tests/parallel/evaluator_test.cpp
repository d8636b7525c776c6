#include <gmock/gmock.h>

#include <algorithm>

#include "parallel/train/plan_cache.hpp"

namespace convoy::parallel {
namespace {

using ::testing::ElementsAre;

// The replicas' results are scored turn by turn, so the order in which labels are asked for shows the assignment.
class WatchedSet final : public data::Dataset {
 public:
  const data::DatasetInfo& info() const override { return info_; }
  int label(int64_t index) const override {
    if (scored.empty() || scored.back() != index) scored.push_back(index);
    return static_cast<int>(index % 2);
  }
  void read_target(int64_t, std::span<float>) const override {}
  void read_image(int64_t index, std::span<float> pixels) const override {
    std::ranges::fill(pixels, 0.1F * static_cast<float>(index));
  }
  std::string sample_name(int64_t index) const override { return std::to_string(index); }

  mutable std::vector<int64_t> scored;

 private:
  data::DatasetInfo info_{.samples = 8, .shape = {3, 1, 1}, .classes = 2};
};

TEST(Validation, IsAssignedBySpeedWithTheSameResult) {
  config::Experiment experiment;
  experiment.parallel = {.devices = config::DeviceChoice::listed, .device_numbers = {0}, .split = 2};
  const config::LayerSpec dense{.type = "dense", .options = {{"units", int64_t{2}}}};
  JobContext job(experiment, layers::make_network({.layers = {dense}}, {3, 1, 1}, 2), single_process(), {});
  PlanCache plans(job, layers::initial_weights(job.network, 0));
  const auto set = std::make_shared<WatchedSet>();
  Evaluator& evaluator = plans.evaluator(1);
  evaluator.attach(set, DatasetLifetime::run);

  const Evaluation even = evaluator.evaluate(nullptr).value();
  EXPECT_THAT(set->scored, ElementsAre(0, 4, 1, 5, 2, 6, 3, 7));
  const auto order_at = [&](const std::vector<double>& seconds_each) {
    set->scored.clear();
    evaluator.adopt_speeds(seconds_each);
    const Evaluation assigned = evaluator.evaluate(nullptr).value();
    EXPECT_EQ(assigned.loss, even.loss);
    EXPECT_EQ(assigned.confusion, even.confusion);
    return set->scored;
  };
  EXPECT_THAT(order_at({3, 1}), ElementsAre(0, 2, 1, 3, 4, 5, 6, 7));
  EXPECT_THAT(order_at({1, 3}), ElementsAre(0, 6, 1, 7, 2, 3, 4, 5));
  EXPECT_THAT(order_at({100, 1}), ElementsAre(0, 1, 2, 3, 4, 5, 6, 7));
}

}  // namespace
}  // namespace convoy::parallel
