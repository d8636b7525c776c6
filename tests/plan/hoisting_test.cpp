#include "core/plan/hoisting.hpp"

#include <gmock/gmock.h>

#include "core/plan/placement.hpp"
#include "tests/plan/support.hpp"

namespace convoy::plan {
namespace {

const backends::Target cpu_target{.device = {.vector_width = 8, .max_allocation = 1 << 30}};

Selection cpu_selection(const ir::Graph& graph) {
  return select(backends::Sites(graph, cpu_target), {.variants = variants_for(cpu_target)});
}

size_t count_hoisted(const ir::Graph& graph) {
  size_t count = 0;
  for (const Choice& choice : cpu_selection(graph)) count += hoisted_from(graph, choice.recipe).launches.size();
  return count;
}

TEST(Hoisting, TakesOnlyThePackingOfWeightsThatStayTheSame) {
  EXPECT_EQ(count_hoisted(layers::inference_graph(samples::small_network(), {})), 3U);
  EXPECT_EQ(count_hoisted(samples::small_graph()), 0U);
  // These filters are an input, as in Muon's products.
  const ir::ConvShape shape = backends::cases::conv_shape({1, 4, 4, 8}, 8, backends::cases::square(1));
  EXPECT_EQ(count_hoisted(backends::cases::Chain(base::DType::f32, shape.input).convolve(shape, false).graph()), 0U);
}

TEST(Hoisting, PackedWeightsShareTheirMemoryWithNothing) {
  const ir::Graph graph = layers::inference_graph(samples::small_network(), {.samples = 4});
  const Selection selection = cpu_selection(graph);
  const Placement placement = place(graph, selection, cpu_target.device, false);
  std::vector<Spot> all, kept;
  for (const std::optional<Spot>& spot : placement.values) {
    if (spot) all.push_back(*spot);
  }
  for (size_t i = 0; i < selection.size(); ++i) {
    all.insert(all.end(), placement.scratch[i].begin(), placement.scratch[i].end());
    for (const int index : hoisted_from(graph, selection[i].recipe).scratch)
      kept.push_back(placement.scratch[i][index]);
  }
  ASSERT_FALSE(kept.empty());
  for (const Spot& a : kept) {
    const auto meets = [&](const Spot& b) {
      return a.buffer == b.buffer && a.offset < b.offset + b.bytes && b.offset < a.offset + a.bytes;
    };
    EXPECT_EQ(std::ranges::count_if(all, meets), 1);
  }
}

}  // namespace
}  // namespace convoy::plan
