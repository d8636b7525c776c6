#include <gmock/gmock.h>

#include <cmath>

#include "core/base/random.hpp"
#include "core/plan/host_values.hpp"
#include "core/plan/tools/harness.hpp"
#include "core/plan/tools/profile.hpp"
#include "tests/plan/support.hpp"
#include "tests/support/device.hpp"

namespace convoy::plan {
namespace {

using testing::test_device;

// The small network on three live samples, with NaN in the fourth.
struct LoadedPlan {
  explicit LoadedPlan(PlanOptions options, const runtime::Device& device = test_device()) {
    const ir::Graph graph = samples::small_graph();
    parameters = allocate_parameters(device, lay_out_parameters(graph, {4096}), graph.storage_type);
    upload_weights(queue, parameters, layers::initial_weights(samples::small_network(), 1));
    clear_gradients(queue, parameters);
    options.check_variants = false;
    executable = Executable::compile(graph, device, parameters, options);

    base::Random random(1, base::RandomUse::synthetic);
    std::vector<float> images(graph.values[graph.images].count, NAN);
    for (size_t i = 0; i < images.size() / 4 * 3; ++i) images[i] = static_cast<float>(random.normal());
    write_as<float>(queue, executable.buffer(graph.images), graph.storage_type, images);
    write_as<double>(queue, executable.buffer(graph.labels), base::DType::i32, label_values({{1, 1}, {4, 4}, {0, 0}}));
    const ir::StepState state{.live = 3, .batch_samples = 3};
    queue.write_and_wait(executable.buffer(graph.state), 0, std::as_bytes(std::span(&state, 1)));
    executable.enqueue_prepare(queue);
  }

  base::NamedTensors gradients() const {
    executable.enqueue_all(queue);
    return download_gradients(queue, parameters);
  }

  runtime::Queue queue = test_device().make_queue(true);
  DeviceParameters parameters;
  Executable executable;
};

TEST(Executable, FusedUnfusedAndPlainPlansAgree) {
  const LoadedPlan fused({}), unfused({.fuse = false}), plain({.plain_only = true});
  const LoadedPlan as_gpu({}, testing::limited_test_device("as_gpu=1"));
  const base::NamedTensors expected = plain.gradients();
  for (const LoadedPlan* plan : {&fused, &unfused, &as_gpu}) {
    for (const auto& [name, tensor] : plan->gradients()) {
      EXPECT_THAT(tensor.values, ::testing::Pointwise(::testing::FloatNear(1e-4F), expected.at(name).values)) << name;
    }
  }
  EXPECT_THAT(expected.at("0.weight").values, ::testing::Contains(::testing::Gt(0.01)));
  EXPECT_NE(fused.executable.choices(), unfused.executable.choices());
  EXPECT_THAT(as_gpu.executable.choices(), ::testing::HasSubstr("+picked"));
}

TEST(Executable, GivesTheSameBitsHoweverMemoryIsPlacedAndOnReplay) {
  const LoadedPlan shared({.plain_only = true}), separate({.plain_only = true, .separate_buffers = true});
  const LoadedPlan cramped({.plain_only = true}, testing::limited_test_device("max_allocation=10000"));
  const base::NamedTensors expected = separate.gradients();
  EXPECT_TRUE(shared.gradients() == expected);
  EXPECT_TRUE(shared.gradients() == expected);
  EXPECT_TRUE(cramped.gradients() == expected);
  EXPECT_LT(shared.executable.device_bytes(), separate.executable.device_bytes());
  EXPECT_EQ(shared.executable.device_bytes(),
            planned_bytes(samples::small_graph(), test_device().abilities(), {.plain_only = true}));
}

TEST(Executable, RefusesATensorAboveTheLargestBuffer) {
  EXPECT_THAT([] { LoadedPlan({.plain_only = true}, testing::limited_test_device("max_allocation=5000")); },
              ::testing::ThrowsMessage<base::InputError>(::testing::HasSubstr("train.micro_batch")));
}

TEST(Executable, ShowsAnInspectorOnlyLiveSamples) {
  const LoadedPlan plan({.plain_only = true});
  std::map<std::string, size_t> first_size;
  for (size_t segment = 0; segment < plan.executable.segments().size(); ++segment) {
    plan.executable.inspect_segment(
        plan.queue, segment, [&](const ir::Op& op, ir::ValueId, std::span<const float> values) {
          first_size.emplace(op.layer, values.size());
          EXPECT_TRUE(std::all_of(values.begin(), values.end(), [](float value) { return std::isfinite(value); }))
              << op.layer;
        });
  }
  EXPECT_EQ(first_size.at("0"), 3U * 8 * 8 * 8);
}

TEST(Profile, AccountsForEveryLaunchAndItsWork) {
  const LoadedPlan plan({.plain_only = true});
  std::vector<std::vector<LaunchRecord>> steps(3);
  for (auto& records : steps) plan.executable.enqueue_all(plan.queue, &records);
  const Profile profile = make_profile(steps, {.flops_per_second = 1e9, .bytes_per_second = 1e10});
  ASSERT_EQ(profile.launches.size(), plan.executable.launch_count());
  const ProfileRow& stem = profile.launches.front();
  EXPECT_EQ(stem.layer, "0");
  EXPECT_EQ(stem.flops, 2 * (4 * 8 * 8 * 8) * 27);
  EXPECT_EQ(stem.bytes, 4 * (4 * 8 * 8 * (3 + 8) + 8 * 27));
  EXPECT_DOUBLE_EQ(stem.floor_seconds, stem.flops / 1e9);
  EXPECT_NEAR(profile.total().recipe_seconds, profile.total().seconds, 1e-12);
  int launches = 0;
  for (const ProfileRow& row : profile.by_kernel()) launches += row.launches;
  EXPECT_EQ(launches, profile.total().launches);
}

}  // namespace
}  // namespace convoy::plan
