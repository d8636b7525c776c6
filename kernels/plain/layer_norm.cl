// Layer normalisation of [rows][width], with a team of lanes for each row.
#include "common/rows.cl"
#include "common/slices.cl"

typedef struct {
  real mean, inverse;  // of the standard deviation
} RowMoments;

INLINE RowMoments moments_of(__global const storage* x, Row row, int width, real eps, __local real* slots) {
  real sum = 0, squares = 0;
  FOR_COLUMNS(c, row) sum += to_real(x[row.start + c]);
  const real mean = sum_lanes(sum, row.slot, row.lanes, slots) / width;
  FOR_COLUMNS(c, row) squares += (to_real(x[row.start + c]) - mean) * (to_real(x[row.start + c]) - mean);
  return (RowMoments){mean, 1 / sqrt(sum_lanes(squares, row.slot, row.lanes, slots) / width + eps)};
}

INLINE real normalised(storage x, RowMoments moments) { return (to_real(x) - moments.mean) * moments.inverse; }

KERNEL void normalize_rows(__global const storage* x, __global const real* scale, __global const real* shift,
                           __global storage* y, real eps, long rows, int width, int lanes) {
  __local real slots[GROUP_SIZE];
  const Row row = row_of(rows, width, lanes);
  const RowMoments moments = moments_of(x, row, width, eps, slots);
  FOR_COLUMNS(c, row) y[row.start + c] = to_storage(normalised(x[row.start + c], moments) * scale[c] + shift[c]);
}

// Also leaves each row's moments in `saved`. `dx` is optional.
KERNEL void row_gradient(__global const storage* dy, __global const storage* x, __global real* saved,
                         __global const real* scale, __global storage* dx, real eps, long rows, int width, int lanes) {
  __local real slots[GROUP_SIZE];
  const Row row = row_of(rows, width, lanes);
  const RowMoments moments = moments_of(x, row, width, eps, slots);
  real sum = 0, weighted = 0;
  FOR_COLUMNS(c, row) {
    const real gradient = to_real(dy[row.start + c]) * scale[c];
    sum += gradient;
    weighted += gradient * normalised(x[row.start + c], moments);
  }
  sum = sum_lanes(sum, row.slot, lanes, slots);
  weighted = sum_lanes(weighted, row.slot, lanes, slots);
  FOR_COLUMNS(c, row) {
    const long i = row.start + c;
    const real through_moments = (sum + normalised(x[i], moments) * weighted) / width;
    if (dx) dx[i] = to_storage((to_real(dy[i]) * scale[c] - through_moments) * moments.inverse);
    if (c == 0) saved[2 * row.index] = moments.mean, saved[2 * row.index + 1] = moments.inverse;
  }
}

// `partials` is [slices][2][channels]: sums of dy, and of dy * normalised x.
KERNEL void slice_row_sums(__global const storage* dy, __global const storage* x, __global const real* saved,
                           __global real* partials, SLICE_PARAMETERS) {
  const Strip strip = strip_of(get_global_id(0), state->live * pixels, channels, slice_rows);
  if (strip.slice >= slices) return;
  real sum = 0, weighted = 0;
  for (long row = strip.first_row; row < strip.end_row; ++row) {
    const long i = row * channels + strip.channel;
    sum += to_real(dy[i]);
    weighted += to_real(dy[i]) * normalised(x[i], (RowMoments){saved[2 * row], saved[2 * row + 1]});
  }
  partials[strip.slice * 2 * channels + strip.channel] = sum;
  partials[(strip.slice * 2 + 1) * channels + strip.channel] = weighted;
}
