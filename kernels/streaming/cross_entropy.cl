// Softmax and cross-entropy of each sample, in one pass. It gives what cross_entropy in plain/loss.cl does.
#include "streaming/row_team.cl"
// After row_team.cl, which sets the work-group's size.
#include "common/losses.cl"

#define CLASSES (PIECES * WIDTH)

KERNEL void stream_cross_entropy(uint rows, __global const Piece* restrict scores, __global const Label* labels,
                                 float smoothing, __global Piece* restrict dscores, __global float* totals,
                                 __global const StepState* state) {
  __local float slots[GROUP_SIZE];
  const uint row = own_row(), loaded_row = min(row, rows - 1);
  const bool live = row < state->live;
  const Label label = labels[loaded_row];
  float values[SHARE][WIDTH], maximum = -INFINITY, sum = 0, winner = CLASSES;
#define FOR_CLASSES(k, i) FOR_SHARE(k) UNROLLED for (uint i = 0; i < WIDTH; ++i) if (has_piece(k))
  FOR_SHARE(k) STORE_FLOATS(from_piece(scores[loaded_row * PIECES + loaded_piece(k)]), 0, values[k]);
  FOR_CLASSES(k, i) maximum = fmax(maximum, values[k][i]);
  maximum = combine_team(COMBINE_MAX, maximum, slots);
  FOR_CLASSES(k, i) {
    if (values[k][i] == maximum) winner = fmin(winner, piece_of(k) * WIDTH + i);
    values[k][i] -= maximum;
    sum += exp(values[k][i]);
  }
  sum = team_sum(sum, slots);
  winner = -combine_team(COMBINE_MAX, -winner, slots);

  const float log_sum = log(sum), gain = over_scaled_batch(1, state);
  float loss = 0;
  FOR_CLASSES(k, i) {
    const float target = (1 - smoothing) * share_of(label, piece_of(k) * WIDTH + i) + smoothing / CLASSES;
    if (live && target != 0) loss += target * (log_sum - values[k][i]);
    values[k][i] = live ? (exp(values[k][i]) / sum - target) * gain : 0;
  }
  FOR_SHARE(k) {
    if (row < rows && has_piece(k)) dscores[row * PIECES + piece_of(k)] = to_piece(LOAD_FLOATS(0, values[k]));
  }
  const float correct = live && piece_of(0) == 0 ? share_of(label, (int)winner) : 0;
  loss = sum_group(loss, slots);
  store_totals(totals, loss, sum_group(correct, slots), 0, 0, state);
}
