#pragma once

// The optimizer's step on one bucket of parameters. Weights, gradients, optimizer state and rounded copies share one
// layout, which is cut into tiles. kernels/common/update_tiles.cl and update_step.cl mirror the plain structs.

#include <array>

#include "core/config/experiment.hpp"
#include "core/ir/op.hpp"
#include "core/ir/step_state.hpp"

namespace convoy::ir {

// Sums have one order on every device: element i joins lane i % update_lanes, and the lanes are folded in halves.
inline constexpr int64_t update_lanes = 1024;

// A run of one parameter's elements.
struct UpdateTile {
  enum Kind : int32_t { trained, statistic, waiting };

  uint64_t offset = 0;
  int32_t count = 0;
  Kind kind = trained;
  float rate = 0;    // weight decay, or a running statistic's momentum
  int32_t rule = 0;  // its tensor's place among the rules
};

// How one tensor is updated. LARS is SGD with a scaled gradient, and LAMB is AdamW with a scaled rate.
struct UpdateRule {
  enum Scaling : int32_t { none, lars, lamb, muon };

  int32_t adam = 0, decoupled_decay = 0, has_momentum = 0, nesterov = 0;
  float momentum = 0, share1 = 0, share2 = 0, eps = 0;  // a share is 1 - beta
  float lr_factor = 1;
  int32_t missed_updates = 0;  // while it was waiting; Adam's bias correction leaves them out
  Scaling scaling = none;
  float trust_coefficient = 0;
  int32_t renormalize = 0;
  int32_t rows = 0, columns = 0;
  int32_t first_tile = 0, end_tile = 0;
};

// Without the scaling of LARS, LAMB and Muon, which not every tensor gets.
UpdateRule plain_rule(const config::OptimizerSpec& options);

struct UpdateProgress {
  int32_t updates = 0, stopped = 0;
  LossScale loss_scale;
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

// What the ops that follow the gradient's norm work on. Gradients are rescaled by batch_samples / divisor_of(totals),
// which leaves a true mean, and then clipped.
struct UpdateStep {
  UpdateBucket bucket;
  int32_t partial_count;
  std::optional<double> clip_norm;
  ValueId weights;
  std::array<ValueId, 2> slots;  // as slot_names() lists them, then no_value
  ValueId last_gradients;        // the bucket that holds the totals
  int64_t totals_offset;
  ValueId state;        // the StepState
  ValueId rules;        // optional: an UpdateRule for each tensor
  ValueId norms;        // optional: by rule, the norms of the weights and of their direction
  bool in_f16 = false;  // the gradients carry the loss scale, and the rounded copies are f16, not bf16

  Operands operands() const;
};

// Updates weights, their rounded copies, running statistics and the optimizer's state in place. With no sample, nothing
// moves. A non-finite loss or gradient changes nothing. Under OnNonFinite::stop no later step changes anything either.
// An f16 overflow only lowers the loss scale, unless that is down to 1.
struct ApplyGradients {
  UpdateStep step;
  UpdateRule common_rule;  // for all tensors, where the step has no rules; it is compiled in
  config::OnNonFinite on_non_finite;
  ValueId rounded_copies;       // optional
  ValueId outcomes = no_value;  // optional: one bucket's op writes the StepOutcome
  ValueId matrix = no_value;    // optional: Muon's direction, for the one tensor of these tiles. Others pass it over

  static constexpr auto plain_name = "update";
  Operands operands() const;
  std::string describe() const { return "apply_gradients " + std::to_string(step.bucket.count); }
  void plain(Recipe& recipe, const KernelContext& context) const;
};

// The next four come before ApplyGradients where tensors are scaled. They change no state, so a step can still be
// skipped. This one writes each tile's sums of squares, of the weights and of their direction.
struct MeasureDirections {
  UpdateStep step;
  ValueId tile_squares;

  static constexpr auto plain_name = "update_directions";
  Operands operands() const;
  std::string describe() const { return "measure_directions " + std::to_string(step.bucket.count); }
  void plain(Recipe& recipe, const KernelContext& context) const;
};

struct SumNorms {
  int32_t rule_count;
  ValueId rules, tile_squares, norms;

  static constexpr auto plain_name = "update_norms";
  Operands operands() const;
  std::string describe() const { return "sum_norms " + std::to_string(rule_count); }
  void plain(Recipe& recipe, const KernelContext& context) const;
};

// The direction of the one tensor of these tiles, with a norm of 1. A tall matrix is transposed.
struct LoadMatrix {
  UpdateStep step;
  Extent extent;
  ValueId matrix = new_value;

  static constexpr auto plain_name = "update_matrix";
  Operands operands() const;
  std::string describe() const { return "load_matrix " + text_of(extent); }
  void plain(Recipe& recipe, const KernelContext& context) const;
};

// a I + b gram + c square, with Muon's coefficients.
struct NewtonSchulzFactor {
  Extent extent;
  ValueId gram, square, factor = new_value;

  static constexpr auto plain_name = "update_factor";
  Operands operands() const { return {in(gram, extent), in(square, extent), out(factor, extent)}; }
  std::string describe() const { return "newton_schulz_factor " + text_of(extent); }
  void plain(Recipe& recipe, const KernelContext& context) const;
};

// After a step that was applied, moves a bucket's averages toward its weights by 1 - decay.
struct MoveAverages {
  int64_t count;
  double decay;
  ValueId weights, progress, averages, rounded_copies /* optional */;
  bool in_f16 = false;

  static constexpr auto plain_name = "update_averages";
  Operands operands() const;
  std::string describe() const { return "move_averages " + std::to_string(count); }
  void plain(Recipe& recipe, const KernelContext& context) const;
};

// The arrays of the gradients' size that an optimizer keeps, as checkpoints name them. Where some groups have Adam's
// moments, the others keep their momentum in the first of them.
std::vector<std::string> slot_names(const config::OptimizerSpec& optimizer);

}  // namespace convoy::ir
