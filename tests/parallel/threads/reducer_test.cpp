// The reducer's lanes and the launching threads at work in one process. CI also runs this under ThreadSanitizer.

#include <gtest/gtest.h>

#include <mutex>
#include <thread>

#include "parallel/comm/host_sync.hpp"
#include "parallel/train/manual_step.hpp"

namespace convoy::parallel {
namespace {

// The gradients of the third of three steps.
base::NamedTensors gradients_on(int replicas, bool overlap) {
  config::Experiment experiment;
  experiment.data = {.format = config::DataFormat::synthetic};
  experiment.data.shape = {4, 2, 2};
  experiment.data.classes = 3;
  experiment.data.samples = 13;
  experiment.train.micro_batch = 2;
  experiment.train.deterministic = true;
  experiment.parallel = {.devices = config::DeviceChoice::listed,
                         .device_numbers = {0},
                         .split = replicas,
                         .bucket_mb = 0.0001,
                         .overlap = overlap};
  const config::LayerSpec dense{.type = "dense", .options = {{"units", int64_t{3}}}};
  JobContext job(experiment, layers::make_network({.layers = {{.type = "flatten"}, dense, dense}}, {4, 2, 2}, 3),
                 single_process(), {});
  job.topology.lanes = 3;
  PlanCache plans(job, layers::initial_weights(job.network, 0));
  ManualStep step(job, plans);
  const auto batch = data::open_splits(experiment.data, {}).train;
  for (int steps = 0; steps < 2; ++steps) {
    step.compute_gradients(batch);
    step.apply_gradients(0.1);
  }
  step.compute_gradients(batch);
  return step.gradients();
}

TEST(HostMutex, AdmitsOneAtATime) {
  HostMutex mutex(single_process());
  int count = 0;
  const auto count_slowly = [&] {
    for (int i = 0; i < 200; ++i) {
      const std::lock_guard lock(mutex);
      const int seen = count;
      std::this_thread::yield();
      count = seen + 1;
    }
  };
  std::thread other(count_slowly);
  count_slowly();
  other.join();
  EXPECT_EQ(count, 400);
}

TEST(Reducer, GivesOneReplicasBitsOnSeveralThreads) {
  const base::NamedTensors alone = gradients_on(1, true);
  ASSERT_EQ(alone.size(), 4U);
  EXPECT_TRUE(gradients_on(2, true) == alone);
  EXPECT_TRUE(gradients_on(2, false) == alone);
}

}  // namespace
}  // namespace convoy::parallel
