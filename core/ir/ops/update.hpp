#pragma once

// The optimizer's step on one bucket of parameters. Weights, gradients, optimizer state and bf16 copies share one
// layout, which is cut into tiles. kernels/common/update_tiles.cl mirrors the two structs.

#include <array>

#include "core/config/experiment.hpp"
#include "core/ir/op.hpp"

namespace convoy::ir {

// Sums have one order on every device: element i joins lane i % update_lanes, and the lanes are folded in halves.
inline constexpr int64_t update_lanes = 1024;

// A run of one parameter's elements.
struct UpdateTile {
  uint64_t offset = 0;
  int32_t count = 0;
  int32_t is_statistic = 0;
  float rate = 0;  // weight decay, or a running statistic's momentum
  int32_t unused = 0;
};

struct UpdateProgress {
  int32_t updates = 0, stopped = 0;
};

struct UpdateBucket {
  int64_t count;
  int32_t first_tile, end_tile;
  ValueId tiles, gradients;
  ValueId partials;  // each tile's sum of squares, for the whole model
  ValueId progress;  // two UpdateProgress: before this step, and after it
};

// Writes the partials of the bucket's tiles, which start at `first_partial` + the tile's number.
struct MeasureGradients {
  UpdateBucket bucket;
  int32_t first_partial;

  static constexpr auto plain_name = "update_measure";
  Operands operands() const;
  std::string describe() const { return "measure_gradients " + std::to_string(bucket.count); }
  void plain(Recipe& recipe, const KernelContext& context) const;
};

// Updates weights, their bf16 copies, running statistics and the optimizer's state in place. Gradients are rescaled
// by batch_samples / divisor_of(totals), which leaves a true mean; with no sample, nothing moves.
// A non-finite loss or gradient changes nothing. Under OnNonFinite::stop no later step changes anything either.
struct ApplyGradients {
  UpdateBucket bucket;
  config::OptimizerSpec optimizer;
  config::OnNonFinite on_non_finite;
  int32_t partial_count;
  ValueId weights, bf16_copies /* optional */;
  std::array<ValueId, 2> slots;  // as slot_names() lists them, then no_value
  ValueId last_gradients;        // the bucket that holds the totals
  int64_t totals_offset;
  ValueId outcomes;  // optional: one bucket's op writes the StepOutcome

  static constexpr auto plain_name = "update";
  Operands operands() const;
  std::string describe() const { return "apply_gradients " + std::to_string(bucket.count); }
  void plain(Recipe& recipe, const KernelContext& context) const;
};

// The arrays of the gradients' size that an optimizer keeps, as checkpoints name them.
std::vector<std::string> slot_names(const config::OptimizerSpec& optimizer);

}  // namespace convoy::ir
