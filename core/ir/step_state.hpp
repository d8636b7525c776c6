#pragma once

// What host and kernels share by layout. kernels/common/step_state.cl mirrors this file.

#include <cstdint>

namespace convoy::ir {

// All that changes from one micro-batch to the next.
struct StepState {
  uint64_t random_key = 0;    // Random(seed, RandomUse::dropout, {epoch}).key()
  uint64_t first_sample = 0;  // the micro-batch's position in the epoch
  int32_t live = 0;           // samples at and past this index are padding
  int32_t batch_samples = 1;  // the whole step's samples, over all replicas; the loss gradient is divided by it
  int32_t step = 1;           // counts from 1
  float learning_rate = 0;
  float loss_scale = 1;  // in an f16 graph it multiplies the loss gradient; copied on the device from LossScale::factor
  int32_t unused = 0;
};

// Keeps f16 gradients in range. The update halves the factor after an overflow, and doubles it after a stretch of steps
// without one. It stays a power of two, so dividing by it is exact.
struct LossScale {
  static constexpr int32_t steps_to_double = 2000;

  float factor = 65536;
  int32_t steps_held = 0;

  bool operator==(const LossScale&) const = default;
};

// A class, or a blend of two under mixup and cutmix. Either may be config::no_class.
struct Label {
  int32_t first = 0, second = 0;
  float second_share = 0;
};

// Indices in the totals, which the loss writes and which are summed along with the gradients.
// A loss that weighs samples or pixels, or leaves some out, also sums their weights and counts those that have a label,
// both in units of one sample. The others leave those two at 0.
enum Total { total_loss, total_correct, total_samples, total_weight, total_labelled, total_count };

// What the summed loss is divided by.
template <typename Totals>
double divisor_of(const Totals& totals) {
  return totals[total_weight] > 0 ? totals[total_weight] : totals[total_samples];
}

// What the update leaves for the host, in slot StepState::step % outcome_slots.
struct StepOutcome {
  int32_t step = 0;
  int32_t non_finite = 0;                        // if set, nothing was changed
  float loss_sum = 0, correct = 0, samples = 0;  // the first two are their means times `samples`
  float gradient_norm = 0;                       // before clipping
  int32_t updates = 0;     // applied so far, this one included; Adam's bias correction counts these
  int32_t overflowed = 0;  // non-finite only in its scaled gradient, which is no fault
  LossScale loss_scale;    // for the next step
};
inline constexpr int outcome_slots = 64;

}  // namespace convoy::ir
