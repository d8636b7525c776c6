#include "core/plan/gradcheck/gradcheck.hpp"

#include <gmock/gmock.h>

#include "tests/support/device.hpp"
#include "tests/support/layer_specs.hpp"

namespace convoy::gradcheck {
namespace {

using namespace testing::specs;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

const LayerSpec batch_norm = layer("batch_norm"), flatten = layer("flatten");

ir::Graph graph_of(const layers::Network& model, const config::LossSpec& loss = {}) {
  return graph_for(model, loss, testing::test_device().abilities());
}

std::vector<std::string> wrong_tensors(const layers::Network& model, const ir::Graph& graph) {
  const Checker checker(graph, layers::initial_weights(model, 1), testing::test_device(), 1);
  EXPECT_THAT(checker.trainable_parameters(), ::testing::Not(IsEmpty()));
  std::vector<std::string> names;
  for (const int parameter : checker.trainable_parameters()) {
    if (const Row row = checker.check(parameter); !row.passed) names.push_back(row.name);
  }
  return names;
}

// The second pool's windows overlap in the first's winners and in the ReLU's zeros, so there are exact ties.
layers::Network kinked() {
  const LayerSpec pool = layer("max_pool", {{"size", 3}, {"stride", 1}, {"padding", 1}});
  return network({conv(3, 1), batch_norm, layer("relu"), pool, pool, flatten, dense(4, {{"init", "zeros"}})});
}

TEST(Gradcheck, PassesAtKinksAndTies) { EXPECT_THAT(wrong_tensors(kinked(), graph_of(kinked())), IsEmpty()); }

TEST(Gradcheck, PassesInFp32OnADeviceWithoutFp64) {
  const ir::Graph graph = graph_for(kinked(), {}, runtime::Abilities{.fp64 = false});
  ASSERT_EQ(graph.storage_type, base::DType::f32);
  EXPECT_THAT(wrong_tensors(kinked(), graph), IsEmpty());
}

TEST(Gradcheck, FailsOnAPlantedWrongGradient) {
  ir::Graph graph = graph_of(kinked());
  for (ir::Op& op : graph.ops) {
    if (auto* gradient = op.as<ir::NormalizeGradient>()) gradient->sums = ir::no_value;
  }
  EXPECT_THAT(wrong_tensors(kinked(), graph), ElementsAre("0.weight", "0.bias"));
}

TEST(Gradcheck, FailsOnAnErrorOfOnePartInTenThousand) {
  ir::Graph graph = graph_of(kinked());
  if (graph.storage_type != base::DType::f64) GTEST_SKIP() << "the device has no fp64";
  for (ir::Op& op : graph.ops) {
    if (auto* gradient = op.as<ir::NormalizeGradient>()) gradient->eps += 5e-4;
  }
  EXPECT_THAT(wrong_tensors(kinked(), graph), ::testing::Contains("0.weight"));
}

TEST(Gradcheck, PassesThroughBranchesAndFrozenParts) {
  const layers::Network model =
      network({residual({conv(3, 1, {{"activation", "relu6"}})}),
               concat({}, {conv(3, 1, {{"activation", "leaky_relu"}})}), batch_norm,
               layer("group_norm", {{"groups", 2}}), layer("adaptive_avg_pool", {{"size", std::vector<int64_t>{4, 7}}}),
               layer("dropout", {{"rate", 0.3}}), flatten, dense(4, {{"activation", "softmax"}})},
              {3, 6, 5}, {"2", "1.*.weight", "3.bias"});
  EXPECT_THAT(wrong_tensors(model, graph_of(model, {.label_smoothing = 0.1})), IsEmpty());
}

TEST(Gradcheck, PassesWhereFlattenedFeaturesMustBePutInOrder) {
  const layers::Network model =
      network({conv(3, 1), flatten, residual({dense(90)}), concat({batch_norm}, {dense(4)}), layer("softmax")});
  EXPECT_THAT(wrong_tensors(model, graph_of(model, {config::LossType::mse})), IsEmpty());
}

}  // namespace
}  // namespace convoy::gradcheck
