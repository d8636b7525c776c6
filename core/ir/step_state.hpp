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
  int32_t updates = 0;  // applied so far, this one included; Adam's bias correction counts these
};
inline constexpr int outcome_slots = 64;

}  // namespace convoy::ir
