// Each folder in files/ is a short training run, with the results that PyTorch gives for it in float64.

#include <gmock/gmock.h>

#include <cmath>

#include "core/base/files.hpp"
#include "core/formats/safetensors.hpp"
#include "tests/support/device.hpp"
#include "tests/support/training_run.hpp"

namespace convoy::testing {
namespace {

constexpr double update_tolerance = 1e-3;  // of how far a tensor has moved
constexpr double metric_tolerance = 1e-4;

double distance(const base::HostTensor& a, const base::HostTensor& b) {
  double squares = 0;
  for (size_t i = 0; i < a.values.size(); ++i) squares += std::pow(double{a.values[i]} - b.values[i], 2);
  return std::sqrt(squares);
}

void expect_metrics(const std::vector<MetricRow>& expected, const std::vector<MetricRow>& rows) {
  ASSERT_EQ(rows.size(), expected.size());
  for (size_t i = 0; i < rows.size(); ++i) {
    ASSERT_EQ(rows[i].kind, expected[i].kind);
    for (const auto& [key, value] : expected[i].values) {
      ASSERT_NEAR(rows[i].values.at(key), value, std::max(metric_tolerance * std::abs(value), 1e-9))
          << key << " in row " << i;
    }
  }
}

void expect_case(const std::string& name, Layout layout, const Arguments& settings = {},
                 const ProgramOptions& options = {}) {
  SCOPED_TRACE(name + " on " + std::to_string(layout.ranks) + "x" + std::to_string(layout.split));
  const std::filesystem::path folder = source_folder() / "tests/reference/files" / name;
  // Every checkpoint compares the replicas' weights bit for bit.
  const TrainingRun run(folder / "config.yaml", {"train.checkpoint_every=1"});
  const ProgramResult result = run.train(layout, settings, options);
  ASSERT_EQ(result.status, 0) << result.err;
  expect_metrics(read_metric_rows(folder / "expected/metrics.jsonl"), run.rows());
  const base::NamedTensors initial = formats::read_safetensors(folder / "initial.safetensors").tensors;
  const base::NamedTensors trained = run.model();
  for (const auto& [key, expected] : formats::read_safetensors(folder / "expected/model.safetensors").tensors) {
    ASSERT_EQ(trained.at(key).shape, expected.shape) << key;
    EXPECT_LE(distance(expected, trained.at(key)), update_tolerance * distance(expected, initial.at(key))) << key;
  }
}

const auto case_name = [](const auto& info) { return info.param; };

class EveryCase : public ::testing::TestWithParam<std::string> {};

TEST_P(EveryCase, OnOneRank) { expect_case(GetParam(), {1, 1}); }
TEST_P(EveryCase, OnTwoRanks) { expect_case(GetParam(), {2, 1}); }
TEST_P(EveryCase, UnderEachAlgorithm) {
  for (const std::string algorithm : {"direct", "im2col", "implicit_gemm", "winograd"}) {
    SCOPED_TRACE(algorithm);
    expect_case(GetParam(), {}, {"train.conv_algorithm=" + algorithm});
  }
}

INSTANTIATE_TEST_SUITE_P(Reference, EveryCase,
                         ::testing::Values("plain_cnn", "fewer_samples_than_replicas", "residual_batch_norm",
                                           "depthwise_branches", "frozen_stem", "keras_softmax", "regression_mse",
                                           "sync_batch_norm", "graph_gates"),
                         case_name);

// Transformers, U-Nets and imported models.
class EveryGraph : public ::testing::TestWithParam<std::string> {};

TEST_P(EveryGraph, OnOneRank) { expect_case(GetParam(), {1, 1}); }
TEST_P(EveryGraph, OnThreeRanks) { expect_case(GetParam(), {3, 1}); }

INSTANTIATE_TEST_SUITE_P(Reference, EveryGraph,
                         ::testing::Values("graph_attention", "graph_unet", "onnx_convnext", "onnx_mobile", "onnx_unet",
                                           "onnx_vit", "onnx_vit_opset14"),
                         case_name);

// A case, and the part of its model to freeze.
class Imported : public ::testing::TestWithParam<std::pair<std::string, std::string>> {};

TEST_P(Imported, KeepsWhatIsFrozenAndResumesToTheSameBitsOnAnotherLayout) {
  const auto& [name, frozen] = GetParam();
  const std::filesystem::path folder = source_folder() / "tests/reference/files" / name;
  const Arguments settings{"train.deterministic=true", "train.micro_batch=3", "model.freeze=[" + frozen + "]"};
  const TrainingRun whole(folder / "config.yaml", settings), broken(folder / "config.yaml", settings);
  ASSERT_EQ(whole.train().status, 0);
  ASSERT_EQ(broken.train({3, 1}, {"train.stop_after_steps=2"}).status, 75);
  ASSERT_EQ(broken.train({1, 2}).status, 0);
  const base::NamedTensors trained = whole.model();
  EXPECT_TRUE(broken.model() == trained);
  for (const auto& [key, initial] : formats::read_safetensors(folder / "initial.safetensors").tensors) {
    EXPECT_EQ(trained.at(key) == initial, key.starts_with(frozen + ".")) << key;
  }
}

INSTANTIATE_TEST_SUITE_P(Reference, Imported,
                         ::testing::Values(std::pair("onnx_convnext", "features.1"),
                                           std::pair("onnx_mobile", "1.block"), std::pair("onnx_unet", "up"),
                                           std::pair("onnx_vit", "blocks.0")),
                         [](const auto& info) { return info.param.first; });

TEST(Recipes, GroupsAndAnAverageFollowPyTorch) { expect_case("recipe_groups", {}); }

TEST(Recipes, LarsLambAndMuonFollowFloat64InAPipeline) {
  expect_case("recipe_scaled", {1, 2}, {"parallel.pipeline_stages=2"});
}

TEST(Recipes, ResumeToTheSameBitsOnAnotherLayout) {
  const std::filesystem::path config = source_folder() / "tests/reference/files/recipe_scaled/config.yaml";
  const TrainingRun whole(config, {"train.deterministic=true"}), broken(config, {"train.deterministic=true"});
  ASSERT_EQ(whole.train().status, 0);
  // The late group has begun by then.
  ASSERT_EQ(broken.train({2, 1}, {"train.stop_after_steps=4", "parallel.bucket_mb=0.004"}).status, 75);
  ASSERT_EQ(broken.train().status, 0);
  EXPECT_TRUE(broken.model() == whole.model());
}

class EveryLayout : public ::testing::TestWithParam<std::string> {};

TEST_P(EveryLayout, OnTwoPartsOfADevice) { expect_case(GetParam(), {1, 2}); }
TEST_P(EveryLayout, OnThreeRanksOfTwoWithSmallBuckets) {
  expect_case(GetParam(), {3, 2}, {"parallel.bucket_mb=0.004"});
}
TEST_P(EveryLayout, OnTwoWholeDevices) {
  const std::optional<Environment> two_devices = two_whole_devices();
  if (!two_devices) GTEST_SKIP() << "needs PoCL";
  expect_case(GetParam(), {}, {"parallel.devices=[0, 1]"}, {.environment = *two_devices});
}

INSTANTIATE_TEST_SUITE_P(Reference, EveryLayout,
                         ::testing::Values("plain_cnn", "fewer_samples_than_replicas", "residual_batch_norm"),
                         case_name);

TEST(Reference, SyncBatchNormOnThreeToSixReplicas) {
  for (const Layout layout : {Layout{3, 1}, {2, 2}, {5, 1}, {3, 2}}) expect_case("sync_batch_norm", layout);
}

TEST(Reference, InAPipeline) {
  expect_case("residual_batch_norm", {1, 2}, {"parallel.pipeline_stages=2"});
  expect_case("residual_batch_norm", {2, 2}, {"parallel.pipeline_stages=2"});
}

TEST(Reference, InThreeStages) {
  expect_case("plain_cnn", {1, 3}, {"parallel.pipeline_stages=3", "train.micro_batch=3"});
}

TEST(Reference, APipelineCutsAcrossSkips) { expect_case("graph_unet", {1, 4}, {"parallel.pipeline_stages=4"}); }

TEST(Reference, APipelineClipsByTheWholeNorm) {
  expect_case("depthwise_branches", {1, 2}, {"parallel.pipeline_stages=2"});
}

TEST(Reference, APipelineMayHaveAFrozenStage) { expect_case("frozen_stem", {1, 2}, {"parallel.pipeline_stages=2"}); }

TEST(Reference, WithRecomputedActivations) {
  expect_case("sync_batch_norm", {2, 1}, {"train.recompute=true"});
  expect_case("graph_unet", {1, 2}, {"train.recompute=true", "parallel.pipeline_stages=2"});
}

TEST(Reference, WithBalanceAndWithoutOverlap) {
  expect_case("residual_batch_norm", {2, 1},
              {"parallel.balance=true", "parallel.overlap=false", "parallel.bucket_mb=0.004"});
}

// bf16 keeps 8 bits, so now and then a ReLU or a max pool decides otherwise than in float64.
constexpr double bf16_loss_tolerance = 0.01;
constexpr double bf16_update_tolerance = 0.05;  // of how far a tensor has moved

void expect_rounded_run_to_follow(const std::string& name, const std::string& precision, const std::string& limits,
                                  const std::vector<std::string>& variants) {
  const std::filesystem::path folder = source_folder() / "tests/reference/files" / name;
  const TrainingRun run(folder / "config.yaml", {"train.precision=" + precision, "train.trace=true"});
  const std::string device = extended_variable("CONVOY_TEST_DEVICE", ',', limits);
  const ProgramResult result = run.train({}, {}, {.environment = {{"CONVOY_TEST_DEVICE", device}}});
  ASSERT_EQ(result.status, 0) << result.err;

  using ::testing::HasSubstr, ::testing::Not;
  EXPECT_THAT(result.err, Not(HasSubstr("left out")));
  const std::string trace = base::read_file(run.folder() / "trace.json");
  for (const std::string& variant : variants) EXPECT_THAT(trace, HasSubstr(variant));
  EXPECT_THAT(trace, Not(HasSubstr("direct_")));

  const std::vector<MetricRow> expected_rows = read_metric_rows(folder / "expected/metrics.jsonl"), rows = run.rows();
  ASSERT_EQ(rows.size(), expected_rows.size());
  for (size_t i = 0; i < rows.size(); ++i) {
    for (const auto& [key, value] : expected_rows[i].values) {
      if (!key.ends_with("loss")) continue;
      EXPECT_NEAR(rows[i].values.at(key), value, bf16_loss_tolerance * value) << key << " in row " << i;
    }
  }
  const base::NamedTensors initial = formats::read_safetensors(folder / "initial.safetensors").tensors;
  const base::NamedTensors trained = run.model();
  for (const auto& [key, expected] : formats::read_safetensors(folder / "expected/model.safetensors").tensors) {
    EXPECT_LE(distance(expected, trained.at(key)), bf16_update_tolerance * distance(expected, initial.at(key))) << key;
  }
}

// With a GPU's plan, and its tensor-core tile emulated.
void expect_case_through_tile(const std::string& name, const std::string& precision, const std::string& tile) {
  const bool is_hopper = tile == "emulated";
  if (test_device().abilities().local_bytes < (is_hopper ? 227U : 48U) << 10)
    GTEST_SKIP() << "the device is too small for the tile";
  expect_rounded_run_to_follow(name, precision, "as_gpu=1,emulated_tile=" + (is_hopper ? "1" : tile),
                               {tile + "_gather", tile + "_weight_gradient"});
}

class InBf16 : public ::testing::TestWithParam<std::string> {};

TEST_P(InBf16, ARunThroughTheEmulatedTileFollowsPyTorch) { expect_case_through_tile(GetParam(), "bf16", "emulated"); }

TEST_P(InBf16, ARunThroughEmulatedAmxFollowsPyTorch) {
  if (test_device().abilities().kind != runtime::DeviceKind::cpu) GTEST_SKIP() << "needs a CPU device";
  expect_rounded_run_to_follow(GetParam(), "bf16", "emulated_amx=1",
                               {"cpu_emulated_amx_forward", "cpu_emulated_amx_weight_gradient"});
}

INSTANTIATE_TEST_SUITE_P(Reference, InBf16, ::testing::Values("sync_batch_norm", "fewer_samples_than_replicas"),
                         case_name);

class InBf16OnLanes : public ::testing::TestWithParam<std::string> {};

TEST_P(InBf16OnLanes, ARunFollowsPyTorch) { expect_case_through_tile("sync_batch_norm", "bf16", GetParam()); }

INSTANTIATE_TEST_SUITE_P(Reference, InBf16OnLanes, ::testing::Values("mfma", "wmma", "wmma_gfx12", "xmx8", "xmx16"),
                         case_name);

TEST(Reference, InFp16ARunWithAScaledLossFollowsPyTorch) {
  expect_case_through_tile("sync_batch_norm", "fp16", "emulated");
}

}  // namespace
}  // namespace convoy::testing
