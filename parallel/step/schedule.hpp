#pragma once

#include <span>
#include <vector>

#include "core/plan/executable.hpp"
#include "parallel/replica/stages.hpp"

namespace convoy::parallel {

// What a schedule must know of a stage's plan.
struct StageOutline {
  std::span<const plan::Segment> segments;
  int buckets = 0;  // that have gradients
};

struct Action {
  enum class Kind {
    load,          // the next micro-batch, from the feed
    receive,       // a pass's values from other stages
    compute,       // a segment
    recompute,     // a segment of a forward pass that has run before
    exchange,      // the statistics that a segment has left; all replicas meet here
    send,          // a pass's values to other stages
    end_backward,  // the micro-batch's outputs are complete, and nothing has been added to its totals
    release        // a bucket, to the reducer
  };

  Kind kind = Kind::load;
  int stage = 0;
  int turn = 0;  // counts the replica's micro-batches
  Pass pass = Pass::forward;
  int index = 0;  // of the segment or the bucket

  bool operator==(const Action&) const = default;
};

// All that one replica enqueues in a step, in order.
using Schedule = std::vector<Action>;

// A pipeline runs one forward and one backward pass in turn. In tick t every stage runs micro-batch t forward, and then
// backward the one that has come back to it. A stage keeps only the inputs of those on their way, and repeats their
// forward pass. A replica without micro-batches still loads the step's state and releases its buckets; it computes only
// if `others_need_statistics`.
Schedule make_schedule(std::span<const StageOutline> stages, int micro_batches, bool others_need_statistics);

}  // namespace convoy::parallel
