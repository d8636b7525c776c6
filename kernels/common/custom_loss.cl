// The kernel around a user's loss(), which stands before this text. One work-item for each sample.
// `rows` has room for each sample's outputs, target and gradient in the real type. `totals` has each sample's.
#include "common/step_state.cl"

kernel void convoy_loss(global const storage* outputs, global const void* labels, global storage* gradients,
                        global real* rows, global real* totals, global const StepState* state, int samples) {
  const long sample = get_global_id(0), start = sample * OUTPUTS;
  if (sample >= samples) return;
  global real *y = rows + 3 * start, *target = y + OUTPUTS, *dy = target + OUTPUTS;
  int winner = 0;
  for (int i = 0; i < OUTPUTS; ++i) {
    y[i] = to_real(outputs[start + i]);
    target[i] = HAS_CLASSES ? share_of(((global const Label*)labels)[sample], i)
                            : ((global const float*)labels)[start + i];
    dy[i] = 0;
    if (y[i] > y[winner]) winner = i;
  }
  totals += sample * TOTAL_COUNT;
  for (int i = 0; i < TOTAL_COUNT; ++i) totals[i] = 0;
  if (sample < state->live) {
    totals[TOTAL_LOSS] = loss(y, target, dy);
    totals[TOTAL_CORRECT] = HAS_CLASSES ? target[winner] : 0;
    totals[TOTAL_SAMPLES] = 1;
  }
  for (int i = 0; i < OUTPUTS; ++i) gradients[start + i] = to_storage(over_scaled_batch(dy[i], state));
}
