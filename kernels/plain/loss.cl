// A loss writes TOTAL_COUNT totals for each work-group, so a launch of one group needs no second stage.
#include "common/rows.cl"
#include "common/step_state.cl"

// The first column that holds the maximum.
INLINE int row_winner(__global const storage* x, real maximum, Row row, __local real* slots) {
  int winner = row.width;
  FOR_COLUMNS(c, row) winner = to_real(x[row.start + c]) == maximum ? min(winner, c) : winner;
  return -max_lanes(-winner, row.slot, row.lanes, slots);
}

INLINE void clear_padding(__global storage* gradient, Row row, int samples, int width) {
  if (row.width != 0 || row.index >= samples) return;
  for (int c = row.lane; c < width; c += row.lanes) gradient[row.start + c] = to_storage(0);
}

INLINE void store_totals(__global real* totals, real loss, real correct, __global const StepState* state) {
  if (get_local_id(0) != 0) return;
  const bool first = get_group_id(0) == 0;
  totals += get_group_id(0) * TOTAL_COUNT;
  totals[TOTAL_LOSS] = loss;
  totals[TOTAL_CORRECT] = correct;
  totals[TOTAL_SAMPLES] = first ? state->live : 0;
}

// A blended label counts as correct by the winning class's share of it.
KERNEL void cross_entropy(__global const storage* scores, __global const Label* labels, real smoothing,
                          __global storage* dscores, __global real* totals, __global const StepState* state,
                          int samples, int width, int lanes) {
  __local real slots[GROUP_SIZE];
  const Row row = row_of(state->live, width, lanes);
  const Label label = labels[min(row.index, samples - 1L)];
  const real maximum = row_maximum(scores, row, slots), sum = row_exponentials(scores, maximum, row, slots);
  const int winner = row_winner(scores, maximum, row, slots);

  const real log_sum = log(sum), least_target = smoothing / width, gain = (real)1 / state->batch_samples;
  real loss = 0;
  FOR_COLUMNS(c, row) {
    const real shifted = to_real(scores[row.start + c]) - maximum;
    const real target = (1 - smoothing) * share_of(label, c) + least_target;
    if (target != 0) loss += target * (log_sum - shifted);
    dscores[row.start + c] = to_storage((exp(shifted) / sum - target) * gain);
  }
  clear_padding(dscores, row, samples, width);
  const real correct = row.width != 0 && row.lane == 0 ? share_of(label, winner) : 0;
  loss = sum_lanes(loss, row.slot, GROUP_SIZE, slots);
  store_totals(totals, loss, sum_lanes(correct, row.slot, GROUP_SIZE, slots), state);
}

KERNEL void squared_error(__global const storage* y, __global const float* targets, __global storage* dy,
                          __global real* totals, __global const StepState* state, int samples, int width, int lanes) {
  __local real slots[GROUP_SIZE];
  const Row row = row_of(state->live, width, lanes);
  const real gain = (real)2 / width / state->batch_samples;
  real squares = 0;
  FOR_COLUMNS(c, row) {
    const real error = to_real(y[row.start + c]) - targets[row.start + c];
    squares += error * error;
    dy[row.start + c] = to_storage(error * gain);
  }
  clear_padding(dy, row, samples, width);
  store_totals(totals, sum_lanes(squares, row.slot, GROUP_SIZE, slots) / width, 0, state);
}
