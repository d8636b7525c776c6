#pragma once

// Nothing in the backward pass reads a weight gradient, so it can run on a second queue. It then fills the gaps between
// the main queue's launches, and keeps the matrix units busy while a norm's pass waits for memory.
// Muon's matrices are shared between the two queues too.

#include "core/plan/executable.hpp"
#include "core/plan/selection.hpp"

namespace convoy::plan {

// Sets each Choice::joined_after, and moves small weight gradients together. A layout with buckets makes the main queue
// wait for each soon after its last gradient. On Hopper, it also builds weight gradients again for fewer compute units.
void plan_overlaps(const backends::Sites& sites, const PlanOptions& options, const ParameterLayout& layout,
                   Selection& selection);

// Enqueues choices as plan_overlaps has planned. A pass must be enqueued whole, in order.
class OverlappingQueue {
 public:
  OverlappingQueue(const runtime::Device& device, const Selection& selection);

  void enqueue(const runtime::Queue& main, size_t choice, const std::vector<BoundLaunch>& launches);

 private:
  const Selection& selection_;
  runtime::Queue second_;
  std::map<size_t, size_t> awaited_after_;  // by choice: the last one of the second queue that it joins
  std::map<size_t, runtime::Event> done_;   // by awaited choice
};

}  // namespace convoy::plan
