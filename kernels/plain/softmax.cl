// Softmax of [rows][width], with a team of lanes for each row.
#include "common/rows.cl"

KERNEL void softmax(__global const storage* x, __global storage* y, long rows, int width, int lanes) {
  __local real slots[GROUP_SIZE];
  const Row row = row_of(rows, width, lanes);
  const real maximum = row_maximum(x, row, slots), sum = row_exponentials(x, maximum, row, slots);
  FOR_COLUMNS(c, row) y[row.start + c] = to_storage(exp(to_real(x[row.start + c]) - maximum) / sum);
}

KERNEL void softmax_gradient(__global const storage* dy, __global const storage* y, __global storage* dx, long rows,
                             int width, int lanes) {
  __local real slots[GROUP_SIZE];
  const Row row = row_of(rows, width, lanes);
  real sum = 0;
  FOR_COLUMNS(c, row) sum += to_real(dy[row.start + c]) * to_real(y[row.start + c]);
  sum = sum_lanes(sum, row.slot, lanes, slots);
  FOR_COLUMNS(c, row) dx[row.start + c] = to_storage(to_real(y[row.start + c]) * (to_real(dy[row.start + c]) - sum));
}

KERNEL void log_sum_exp(__global const storage* x, __global real* log_sums, long rows, int width, int lanes) {
  __local real slots[GROUP_SIZE];
  const Row row = row_of(rows, width, lanes);
  const real maximum = row_maximum(x, row, slots), sum = row_exponentials(x, maximum, row, slots);
  FOR_COLUMNS(c, row) {
    if (c == 0) log_sums[row.index] = maximum + log(sum);
  }
}

KERNEL void softmax_by_log_sums(__global storage* x, __global const real* log_sums, long rows, int width, int lanes) {
  const Row row = row_of(rows, width, lanes);
  FOR_COLUMNS(c, row) x[row.start + c] = to_storage(exp(to_real(x[row.start + c]) - log_sums[row.index]));
}

// Attention's softmax_gradient, in place, for rows of [sequences][heads][tokens]. The weighted mean of a row is the
// product of its query's output `y` with that output's gradient.
KERNEL void score_gradients(__global storage* gradients, __global const storage* weights, __global const storage* dy,
                            __global const storage* y, int heads, int depth, long rows, int width, int lanes) {
  const Row row = row_of(rows, width, lanes);
  const long index = min(row.index, rows - 1), head = index / width;
  const long output = ((head / heads * width + index % width) * heads + head % heads) * depth;
  real mean = 0;
  for (int d = 0; d < depth; ++d) mean += to_real(dy[output + d]) * to_real(y[output + d]);
  FOR_COLUMNS(c, row) {
    gradients[row.start + c] = to_storage(to_real(weights[row.start + c]) * (to_real(gradients[row.start + c]) - mean));
  }
}
