#pragma once

// One pass of a graph of four samples on the test device.

#include <algorithm>
#include <cmath>

#include "core/base/random.hpp"
#include "core/plan/host_values.hpp"
#include "core/plan/tools/harness.hpp"
#include "tests/support/device.hpp"

namespace convoy::plan {

// With the running statistics' updates. Samples past `live` hold NaN, and no parameter is at its neutral value.
inline base::NamedTensors gradients_by(const layers::Network& network, const ir::Graph& graph, int live,
                                       const PlanOptions& options = {.fuse = false, .plain_only = true}) {
  const runtime::Device& device = testing::test_device();
  const runtime::Queue& queue = testing::test_queue();
  base::Random random(1, base::RandomUse::synthetic);
  base::NamedTensors weights = layers::initial_weights(network, 1);
  for (auto& [name, tensor] : weights) {
    for (float& value : tensor.values) value += static_cast<float>(random.uniform(0, 0.1));
  }
  const DeviceParameters parameters =
      allocate_parameters(device, lay_out_parameters(graph, {4096}), graph.storage_type);
  upload_weights(queue, parameters, weights);
  clear_gradients(queue, parameters);
  const Executable executable = Executable::compile(graph, device, parameters, options);

  std::vector<float> images(graph.values[graph.images].count, NAN);
  std::generate_n(images.begin(), images.size() / graph.samples * live,
                  [&] { return static_cast<float>(1 + random.normal()); });
  write_as<float>(queue, executable.buffer(graph.images), graph.storage_type, images);
  write_as<double>(queue, executable.buffer(graph.labels), base::DType::i32,
                   label_values({{1, 1}, {4, 4}, {0, 0}, {2, 2}}));
  const ir::StepState state{.live = live, .batch_samples = live};
  queue.write_and_wait(executable.buffer(graph.state), 0, std::as_bytes(std::span(&state, 1)));
  executable.enqueue_prepare(queue);
  executable.enqueue_all(queue);
  return download_gradients(queue, parameters);
}

}  // namespace convoy::plan
