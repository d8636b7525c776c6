// Softmax of each row, in one pass for each direction. A result may take the place of its input.
#include "streaming/row_team.cl"

INLINE float largest_of(float8 values) {
  const float4 fours = fmax(values.lo, values.hi);
  return fmax(fmax(fours.x, fours.y), fmax(fours.z, fours.w));
}

INLINE float8 exponentials(float8 x) {
#if STORAGE_16_BITS
#define QUICK_EXP(i) x.s##i = quick_exp2(x.s##i * M_LOG2E_F)
  EACH_LANE(QUICK_EXP);
  return x;
#else
  return exp(x);
#endif
}

KERNEL void softmax(uint rows, __global const Piece* x, __global Piece* y) {
  __local float slots[GROUP_SIZE];
  const uint row = own_row(), start = min(row, rows - 1) * PIECES;
  float8 values[SHARE];
  float largest = -INFINITY, sum = 0;
  FOR_SHARE(k) values[k] = from_piece(x[start + loaded_piece(k)]);
  FOR_SHARE(k) largest = fmax(largest, largest_of(values[k]));
  largest = combine_team(COMBINE_MAX, largest, slots);
  FOR_SHARE(k) values[k] = exponentials(values[k] - largest), sum += share_of_sum(values[k], k);
  const float inverse = 1 / team_sum(sum, slots);
  FOR_SHARE(k) {
    if (row < rows && has_piece(k)) y[start + piece_of(k)] = to_piece(values[k] * inverse);
  }
}

KERNEL void softmax_gradient(uint rows, __global const Piece* dy, __global const Piece* restrict y, __global Piece* dx) {
  __local float slots[GROUP_SIZE];
  const uint row = own_row(), start = min(row, rows - 1) * PIECES;
  float8 gradients[SHARE], probabilities[SHARE];
  float sum = 0;
  FOR_SHARE(k) {
    gradients[k] = from_piece(dy[start + loaded_piece(k)]);
    probabilities[k] = from_piece(y[start + loaded_piece(k)]);
  }
  FOR_SHARE(k) sum += share_of_sum(gradients[k] * probabilities[k], k);
  sum = team_sum(sum, slots);
  FOR_SHARE(k) {
    if (row < rows && has_piece(k)) dx[start + piece_of(k)] = to_piece(probabilities[k] * (gradients[k] - sum));
  }
}
