#pragma once

#include <string>
#include <vector>

#include "core/runtime/device.hpp"

namespace convoy::plan {

// One launch as a profile or a trace shows it.
struct LaunchRecord {
  std::string layer, variant, kernel;
  std::string work;             // its ops, on the first launch of a recipe; empty on the others
  double flops = 0, bytes = 0;  // the least that its ops need, on the first launch of a recipe
  runtime::Event event;
};

struct BoundLaunch {
  runtime::Kernel kernel;
  LaunchRecord record;

  // `records` may be null; otherwise it needs a profiling queue.
  void enqueue(const runtime::Queue& queue, std::vector<LaunchRecord>* records) const {
    queue.launch(kernel, records != nullptr ? &records->emplace_back(record).event : nullptr);
  }
};

}  // namespace convoy::plan
