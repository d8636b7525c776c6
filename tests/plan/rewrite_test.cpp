#include "core/plan/rewrite/rewrite.hpp"

#include <gmock/gmock.h>

#include "core/layers/network.hpp"

namespace convoy::plan {
namespace {

// The ops of a convolution, a layer, a pool and a classifier, without their geometry.
std::vector<std::string> rewritten_kinds(const std::string& layer, const std::string& pool, runtime::DeviceKind device,
                                         bool sync_batch_norm = false) {
  const config::ModelSpec model{{{"conv", "", {{"filters", int64_t{8}}, {"kernel", int64_t{3}}}},
                                 {layer},
                                 {pool, "", {{"size", int64_t{2}}}},
                                 {"flatten"},
                                 {"dense", "", {{"units", int64_t{3}}}}}};
  const ir::Graph graph = layers::training_graph(layers::make_network(model, {1, 6, 6}, 3), {},
                                                 {.samples = 2, .sync_batch_norm = sync_batch_norm});
  std::vector<std::string> kinds;
  for (const ir::Op& op : rewrite(graph, {{.kind = device}}).ops) {
    const std::string text = describe(op);
    kinds.push_back(text.substr(0, text.find(' ')) + (text.ends_with("+mask") ? "+mask" : ""));
  }
  return kinds;
}

using ::testing::ElementsAre;

TEST(Rewrite, MovesAReluBehindAMaxPoolInBothPasses) {
  EXPECT_THAT(rewritten_kinds("relu", "max_pool", runtime::DeviceKind::cpu),
              ElementsAre("convolve", "max_pool", "relu", "convolve", "cross_entropy", "weight_gradient",
                          "data_gradient", "relu_gradient", "max_pool_gradient", "weight_gradient"));
}

TEST(Rewrite, KeepsMasksOnAGpuAndLeavesAnAveragePoolInPlace) {
  EXPECT_THAT(rewritten_kinds("relu", "avg_pool", runtime::DeviceKind::gpu),
              ElementsAre("convolve", "relu+mask", "average_pool", "convolve", "cross_entropy", "weight_gradient",
                          "data_gradient", "average_pool_gradient", "relu_gradient+mask", "weight_gradient"));
}

TEST(Rewrite, TakesABatchNormsSumsBeforeTheGradientOfItsMaxPool) {
  const auto backward = [](const std::string& pool, bool sync_batch_norm) {
    const auto kinds = rewritten_kinds("batch_norm", pool, runtime::DeviceKind::gpu, sync_batch_norm);
    return std::vector(std::find(kinds.begin(), kinds.end(), "data_gradient") + 1, kinds.end() - 1);
  };
  EXPECT_THAT(backward("max_pool", false), ElementsAre("normalize_sums", "max_pool_gradient", "normalize_gradient"));
  EXPECT_THAT(backward("max_pool", true),
              ElementsAre("normalize_sums", "exchange", "max_pool_gradient", "normalize_gradient"));
  EXPECT_THAT(backward("avg_pool", false),
              ElementsAre("average_pool_gradient", "normalize_sums", "normalize_gradient"));
}

TEST(Rewrite, LeavesAnActivationThatIsNoClamp) {
  EXPECT_THAT(rewritten_kinds("gelu", "max_pool", runtime::DeviceKind::gpu),
              ElementsAre("convolve", "gelu", "max_pool", "convolve", "cross_entropy", "weight_gradient",
                          "data_gradient", "max_pool_gradient", "gelu_gradient", "weight_gradient"));
}

}  // namespace
}  // namespace convoy::plan
