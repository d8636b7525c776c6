// The losses in which all samples count alike.
#include "common/losses.cl"

// A blended label counts as correct by the winning class's share of it.
KERNEL void cross_entropy(__global const storage* scores, __global const Label* labels, real smoothing,
                          __global storage* dscores, __global real* totals, __global const StepState* state,
                          int samples, int width, int lanes) {
  __local real slots[GROUP_SIZE];
  const Row row = row_of(state->live, width, lanes);
  const Label label = labels[min(row.index, samples - 1L)];
  const real maximum = row_maximum(scores, row, slots), sum = row_exponentials(scores, maximum, row, slots);
  const int winner = row_winner(scores, maximum, row, slots);

  const real log_sum = log(sum), least_target = smoothing / width, gain = over_scaled_batch(1, state);
  real loss = 0;
  FOR_COLUMNS(c, row) {
    const real shifted = to_real(scores[row.start + c]) - maximum;
    const real target = (1 - smoothing) * share_of(label, c) + least_target;
    if (target != 0) loss += target * (log_sum - shifted);
    dscores[row.start + c] = to_storage((exp(shifted) / sum - target) * gain);
  }
  clear_padding(dscores, row, samples, width);
  const real correct = row.width != 0 && row.lane == 0 ? share_of(label, winner) : 0;
  loss = sum_group(loss, slots);
  store_totals(totals, loss, sum_group(correct, slots), 0, 0, state);
}

KERNEL void squared_error(__global const storage* y, __global const float* targets, __global storage* dy,
                          __global real* totals, __global const StepState* state, int samples, int width, int lanes) {
  __local real slots[GROUP_SIZE];
  const Row row = row_of(state->live, width, lanes);
  const real gain = over_scaled_batch((real)2 / width, state);
  real squares = 0;
  FOR_COLUMNS(c, row) {
    const real error = to_real(y[row.start + c]) - targets[row.start + c];
    squares += error * error;
    dy[row.start + c] = to_storage(error * gain);
  }
  clear_padding(dy, row, samples, width);
  store_totals(totals, sum_group(squares, slots) / width, 0, 0, 0, state);
}

KERNEL void huber_error(__global const storage* y, __global const float* targets, real delta, __global storage* dy,
                        long pixels, __global real* totals, __global const StepState* state, int samples, int width,
                        int lanes) {
  __local real slots[GROUP_SIZE];
  const Row row = row_of(state->live * pixels, width, lanes);
  const real share = (real)1 / (pixels * width), gain = over_scaled_batch(share, state);
  real loss = 0;
  FOR_COLUMNS(c, row) {
    const real error = to_real(y[row.start + c]) - targets[target_index(row.index, c, width, pixels)];
    const real slope = delta > 0 ? clamp(error, -delta, delta) : sign(error);
    loss += slope * (delta > 0 ? error - slope / 2 : error);
    dy[row.start + c] = to_storage(slope * gain);
  }
  clear_padding(dy, row, samples * pixels, width);
  store_totals(totals, sum_group(loss, slots) * share, 0, 0, 0, state);
}
