// Mirrors core/ir/step_state.hpp, which explains each field.
#ifndef COMMON_STEP_STATE
#define COMMON_STEP_STATE
#include "common/types.cl"

typedef struct {
  ulong random_key;
  ulong first_sample;
  int live;
  int batch_samples;
  int step;
  float learning_rate;
  float loss_scale;
  int unused;
} StepState;

// What a loss gives as its gradient, for a slope of one sample's loss.
INLINE real over_scaled_batch(real slope, __global const StepState* state) {
  return (STORAGE_F16 ? slope * state->loss_scale : slope) / state->batch_samples;
}

typedef struct {
  int first, second;
  float second_share;
} Label;

INLINE real share_of(Label label, int c) {
  return (c == label.first ? 1 - (real)label.second_share : 0) + (c == label.second ? (real)label.second_share : 0);
}

enum { TOTAL_LOSS, TOTAL_CORRECT, TOTAL_SAMPLES, TOTAL_WEIGHT, TOTAL_LABELLED, TOTAL_COUNT };

#endif
