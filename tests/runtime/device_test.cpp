#include "tests/support/device.hpp"

#include <gmock/gmock.h>

#include <cstring>
#include <thread>

#include "core/runtime/core_share.hpp"
#include "core/runtime/discovery.hpp"

namespace convoy::runtime {
namespace {

using ::testing::AllOf;
using testing::download;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using testing::limited_test_device;
using testing::test_device;
using testing::test_queue;
using ::testing::ThrowsMessage;
using testing::upload;

const ProgramSource adding_source{.file = "adding.cl", .text = R"(
#include "common/types.cl"
kernel void add(global float* values, const global float* optional, float amount) {
  values[get_global_id(0)] += optional != 0 ? optional[0] : amount;
}
kernel void stage(global float* values) {
  local float shared[2048];
  shared[(int)values[0]] = values[1];
  barrier(CLK_LOCAL_MEM_FENCE);
  values[2] = shared[(int)values[3]];
})"};

Kernel bind_add(const Device& device, const Buffer& values, float amount) {
  return device.bind(adding_source, "add", {values, Buffer{}, amount}, {{values.size() / sizeof(float), 1, 1}});
}

TEST(Device, RunsAKernelOnASliceOfASlice) {
  const size_t unit = test_device().abilities().sub_buffer_alignment, floats = unit / sizeof(float);
  const Buffer whole = upload(std::vector<float>(4 * floats, 1));
  const Kernel kernel = bind_add(test_device(), whole.slice(unit, 3 * unit).slice(unit, unit), 2);
  test_queue().launch(kernel);
  test_queue().launch(kernel);
  test_queue().fill(whole.slice(3 * unit, 4), 0);
  std::vector<float> expected(4 * floats, 1);
  std::fill_n(&expected[2 * floats], floats, 5);
  expected[3 * floats] = 0;
  EXPECT_EQ(download<float>(whole), expected);
  EXPECT_THROW(whole.slice(unit, 4 * unit), base::RunError);
}

TEST(Device, OrdersTwoQueuesByEventAndTimesLaunches) {
  const Queue upload_queue = test_device().make_queue(), compute_queue = test_device().make_queue(true);
  const PinnedMemory pinned = test_device().allocate_pinned(2 * sizeof(float));
  const float values[] = {3, 4};
  std::memcpy(pinned.bytes().data(), values, sizeof values);
  const Buffer buffer = test_device().allocate(sizeof values);
  upload_queue.write(buffer, 0, pinned.bytes());
  compute_queue.run_after(upload_queue.mark());
  Event launched;
  compute_queue.launch(bind_add(test_device(), buffer, 1), &launched);
  launched.wait();
  EXPECT_TRUE(launched.done());
  EXPECT_LT(launched.start_and_end_ns()[0], launched.start_and_end_ns()[1]);
  EXPECT_THAT(download<float>(buffer), ElementsAre(4, 5));
}

TEST(Device, TakesEmptyBuffersAndGrids) {
  const Buffer empty = test_device().allocate(0);
  Event done;
  test_queue().fill(empty, 0);
  test_queue().launch(bind_add(test_device(), empty, 1), &done);
  done.wait();
  EXPECT_TRUE(download<float>(empty).empty());
}

TEST(Device, NamesTheFileAndLineOfABuildError) {
  const ProgramSource broken{.file = "mine.cl",
                             .text = "#include \"common/types.cl\"\n\nkernel void f() { missing = 1; }"};
  EXPECT_THAT([&] { test_device().bind(broken, "f", {}, {}); },
              ThrowsMessage<BuildError>(AllOf(HasSubstr("mine.cl:3"), HasSubstr("missing"))));
  EXPECT_THAT([] { test_device().bind(adding_source, "add", {Buffer{}}, {}); },
              ThrowsMessage<BuildError>(HasSubstr("takes 3 arguments and was given 1")));
  EXPECT_THAT([] { test_device().bind(adding_source, "other", {}, {}); },
              ThrowsMessage<BuildError>(HasSubstr("CL_INVALID_KERNEL_NAME")));
}

TEST(Device, RefusesToRetargetWhatIsNotHoppersPtx) {
  if (test_device().abilities().has(MatrixInstruction::wgmma)) GTEST_SKIP() << "this is a Hopper";
  const ProgramSource source{.file = "hopper.cl", .text = "kernel void f() {}", .retarget_to_sm90a = true};
  EXPECT_THAT([&] { test_device().bind(source, "f", {}, {}); }, ThrowsMessage<BuildError>(HasSubstr("not PTX")));
}

TEST(TestLimits, AreEnforced) {
  const Device device = limited_test_device("work_group=64,local_bytes=4096,max_allocation=1000");
  EXPECT_TRUE(device.shares_context_with(test_device()));
  EXPECT_THROW(device.allocate(1001), base::RunError);
  EXPECT_THAT(([&] {
                device.bind(adding_source, "add", {Buffer{}, Buffer{}, 1.0F}, {.group_size = {16, 8, 1}});
              }),
              ThrowsMessage<BuildError>(HasSubstr("128 items")));
  EXPECT_THAT([&] { device.bind(adding_source, "stage", {Buffer{}}, {}); },
              ThrowsMessage<BuildError>(HasSubstr("local memory")));
}

TEST(TestLimits, RefuseWhatTheyDoNotKnow) {
  EXPECT_THAT([] { limited_test_device("workgroup=64"); }, ThrowsMessage<base::InputError>(HasSubstr("'work_group'")));
  EXPECT_THROW(limited_test_device("work_group=6x"), base::InputError);
  EXPECT_THAT([] { limited_test_device("only=abacus"); },
              ThrowsMessage<base::InputError>(HasSubstr("no OpenCL device")));
}

TEST(TestLimits, LoseADevice) {
  const Device device = limited_test_device("lose_after=2");
  const Queue queue = device.make_queue(), other = device.make_queue();
  const Kernel kernel = bind_add(device, upload<float>({0}), 1);
  queue.launch(kernel);
  queue.launch(kernel);
  EXPECT_THAT([&] { queue.launch(kernel); }, ThrowsMessage<base::RunError>(HasSubstr("the device was lost")));
  EXPECT_THROW(other.finish(), base::RunError);
}

TEST(Discovery, RefusesAnUnknownNumber) {
  const int count = static_cast<int>(find_devices().size());
  EXPECT_THAT([&] { open_devices({count}); }, ThrowsMessage<base::InputError>(HasSubstr("convoy devices")));
}

TEST(Discovery, SplitsADeviceIntoPartsThatWorkAtOnce) {
  const std::vector<Device> parts = open_devices({0}, {.split = 3});
  ASSERT_EQ(parts.size(), 3U);
  std::vector<std::vector<float>> results(3, std::vector<float>(64));
  std::vector<std::thread> threads;
  for (size_t i = 0; i < parts.size(); ++i) {
    EXPECT_TRUE(parts[i].shares_context_with(parts[0]));
    threads.emplace_back([&, i] {
      const Buffer buffer = parts[i].allocate(64 * sizeof(float));
      const Queue queue = parts[i].make_queue();
      const Kernel kernel = bind_add(parts[i], buffer, 1);
      queue.fill(buffer, 0);
      for (int launch = 0; launch < 100; ++launch) queue.launch(kernel);
      queue.read_and_wait(buffer, 0, std::as_writable_bytes(std::span(results[i])));
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_THAT(results, Each(Each(100)));
}

TEST(CoreShare, GivesRanksAndPartsDifferentCores) {
  const CoreShare share = share_cores(16, {16, 16}, {.split = 2, .sharer = 3, .sharers = 4});
  EXPECT_EQ(share.units_each, 2);
  EXPECT_THAT(share.parts, ElementsAre(6, 7));
  EXPECT_EQ(share_cores(16, {16, 16}, {}).units_each, 16);
}

TEST(CoreShare, FollowsALaunchersBinding) {
  EXPECT_EQ(share_cores(16, {1, 16}, {.sharers = 2}).units_each, 1);
  EXPECT_EQ(share_cores(16, {8, 16}, {.sharers = 4}).units_each, 4);
  EXPECT_EQ(share_cores(4, {4, 16}, {.sharers = 4}).units_each, 4);
}

TEST(CoreShare, DoublesUpWhereCoresRunOut) {
  const CoreShare share = share_cores(2, {2, 2}, {.split = 3, .sharer = 1, .sharers = 3});
  EXPECT_EQ(share.units_each, 1);
  EXPECT_THAT(share.parts, ElementsAre(1, 0, 1));
}

}  // namespace
}  // namespace convoy::runtime
