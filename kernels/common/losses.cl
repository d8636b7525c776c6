// What the losses share. Each writes TOTAL_COUNT totals for each work-group, so a launch of one group needs no second
// stage. A row is one pixel's channels, and targets are [sample][channel][pixel].
#ifndef COMMON_LOSSES
#define COMMON_LOSSES
#include "common/rows.cl"
#include "common/step_state.cl"

INLINE long target_index(long row, int c, int width, long pixels) {
  return (row / pixels * width + c) * pixels + row % pixels;
}

// The first column that holds the maximum.
INLINE int row_winner(__global const storage* x, real maximum, Row row, __local real* slots) {
  int winner = row.width;
  FOR_COLUMNS(c, row) winner = to_real(x[row.start + c]) == maximum ? min(winner, c) : winner;
  return -max_lanes(-winner, row.slot, row.lanes, slots);
}

INLINE void clear_padding(__global storage* gradient, Row row, long rows, int width) {
  if (row.width != 0 || row.index >= rows) return;
  for (int c = row.lane; c < width; c += row.lanes) gradient[row.start + c] = to_storage(0);
}

INLINE real sum_group(real value, __local real* slots) { return sum_lanes(value, get_local_id(0), GROUP_SIZE, slots); }

INLINE void store_totals(__global real* totals, real loss, real correct, real weight, real labelled,
                         __global const StepState* state) {
  if (get_local_id(0) != 0) return;
  const bool first = get_group_id(0) == 0;
  totals += get_group_id(0) * TOTAL_COUNT;
  totals[TOTAL_LOSS] = loss;
  totals[TOTAL_CORRECT] = correct;
  totals[TOTAL_SAMPLES] = first ? state->live : 0;
  totals[TOTAL_WEIGHT] = weight;
  totals[TOTAL_LABELLED] = labelled;
}

#endif
