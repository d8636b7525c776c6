#include "core/plan/merging.hpp"

#include <gmock/gmock.h>

#include "core/backends/binding.hpp"
#include "core/backends/streaming/passes.hpp"
#include "core/plan/overlap.hpp"
#include "tests/plan/gradients.hpp"
#include "tests/plan/support.hpp"
#include "tests/support/layer_specs.hpp"

namespace convoy::plan {
namespace {

namespace specs = testing::specs;

// More blocks than one launch has jobs, and no two neighbours of one width.
layers::Network separable_network(std::vector<std::string> freeze = {}) {
  specs::Specs body;
  for (int64_t block = 0; block < 10; ++block) {
    const int64_t width = block % 2 == 0 ? 8 : 12;
    body.insert(body.end(), {specs::conv(static_cast<int>(width), 1),
                             specs::conv(static_cast<int>(width), 3, {{"groups", width}, {"padding", int64_t{1}}}),
                             specs::layer("layer_norm")});
  }
  body.insert(body.end(), {specs::layer("flatten"), specs::dense(5)});
  return layers::make_network({.layers = std::move(body), .freeze = std::move(freeze)}, {8, 5, 4}, 5);
}

size_t covers_layer_norm_anywhere(const backends::Site& site) {
  backends::Target gpu = site.target;
  gpu.device.kind = runtime::DeviceKind::gpu;
  return backends::streaming::covers_layer_norm({site.graph, gpu, site.ops, site.start, site.read_until});
}

std::vector<backends::Variant> variants_with_jobs() {
  std::vector<backends::Variant> variants;
  for (const backends::Variant* variant : variants_for({})) {
    if (variant->name == "depthwise") variants.emplace_back(*variant).favoured = nullptr;
    if (variant->name == "stream_layer_norm") variants.emplace_back(*variant).covers = covers_layer_norm_anywhere;
  }
  return variants;
}

Executable compiled(const ir::Graph& graph, const PlanOptions& options) {
  return Executable::compile(graph, testing::test_device(), {}, options);
}

TEST(Merging, SavesLaunchesAndChangesNoBit) {
  const std::vector<backends::Variant> variants = variants_with_jobs();
  const PlanOptions apart{.fuse = false, .plain_only = true, .first_variants = variants};
  const PlanOptions merged{.plain_only = true, .first_variants = variants};
  const ir::Graph whole = layers::training_graph(separable_network(), {}, {.samples = 4});
  // 20 jobs arrange weights, 10 add up a filter's gradient and 10 a norm's.
  EXPECT_EQ(compiled(whole, apart).launch_count() - compiled(whole, merged).launch_count(), 40U - 3 - 2 - 2);

  for (const layers::Network& network : {separable_network(), separable_network({"4", "8"})}) {
    const ir::Graph graph = layers::training_graph(network, {}, {.samples = 4});
    const base::NamedTensors expected = gradients_by(network, graph, 3, apart);
    EXPECT_TRUE(gradients_by(network, graph, 3, merged) == expected);
    for (const OverlapRules& rules : {OverlapRules{0, 0, 1e30}, OverlapRules{1e30, 1e30, 0, 3}}) {
      PlanOptions overlapped = merged;
      overlapped.overlap = rules;
      EXPECT_TRUE(gradients_by(network, graph, 3, overlapped) == expected);
    }
  }
}

TEST(Merging, HidesNoGradientFromAnInspector) {
  const std::vector<backends::Variant> variants = variants_with_jobs();
  const Executable executable = compiled(layers::training_graph(separable_network(), {}, {.samples = 4}),
                                         {.plain_only = true, .first_variants = variants});
  const ir::Graph& graph = executable.graph();
  const runtime::Queue& queue = testing::test_queue();
  for (const ir::ValueId input : {graph.state, graph.labels}) queue.fill(executable.buffer(input), 0);
  std::set<int> seen;
  for (size_t segment = 0; segment < executable.segments().size(); ++segment) {
    executable.inspect_segment(queue, segment, [&](const ir::Op&, ir::ValueId value, std::span<const float>) {
      if (graph.values[value].storage == ir::Storage::gradient) seen.insert(graph.values[value].parameter);
    });
  }
  EXPECT_EQ(seen.size(), graph.parameters.size());
}

size_t count_launches(const Selection& selection) {
  size_t count = 0;
  for (const Choice& choice : selection) count += choice.recipe.launches.size();
  return count;
}

TEST(Merging, FinishesEachGradientBeforeItsBucketLeaves) {
  for (const char* preset : {"mobilenet_v2", "convnext_tiny", "resnet50"}) {
    const layers::Network network = layers::make_network({.preset = preset}, {3, 96, 96}, 1000);
    ir::Graph graph = rewritten(layers::training_graph(network, {}, {32, base::DType::bf16}), {samples::hopper}, {});
    const ParameterLayout layout = lay_out_parameters(graph, {1 << 20});
    const backends::Sites sites(graph, {samples::hopper});
    Selection selection = select(sites, rules_of(sites.target(), {.deterministic = true}));
    plan_overlaps(sites, {.overlap = OverlapRules{}}, layout, selection);
    const size_t launches_apart = count_launches(selection);
    merge_jobs(graph, layout, selection);
    EXPECT_LT(count_launches(selection), launches_apart) << preset;

    const Segments cuts = cut_into_segments(graph, selection, layout);
    int gone = 0;
    for (size_t segment = 0; segment < cuts.segments.size(); ++segment) {
      for (size_t choice = cuts.starts[segment]; choice < cuts.starts[segment + 1]; ++choice) {
        for (const ir::ValueId id : backends::values_named_by(selection[choice].recipe)) {
          if (graph.values[id].storage != ir::Storage::gradient) continue;
          EXPECT_GE(layout.places[graph.values[id].parameter].bucket, gone) << preset;
        }
      }
      gone += static_cast<int>(cuts.segments[segment].finished_buckets.size());
    }
  }
}

}  // namespace
}  // namespace convoy::plan
