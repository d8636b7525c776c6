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
