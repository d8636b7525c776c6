// Column sums and moments of a [rows][channels] matrix, in the two stages of sums/slices.cl.
#include "sums/slices.cl"

// `partials` is [slices][channels].
KERNEL void slice_sums(__global const storage* x, __global real* partials, SLICE_PARAMETERS) {
  const Strip strip = strip_of(get_global_id(0), state->live * pixels, channels, slice_rows);
  if (strip.slice >= slices) return;
  real sum = 0;
  for (long row = strip.first_row; row < strip.end_row; ++row) sum += to_real(x[row * channels + strip.channel]);
  partials[get_global_id(0)] = sum;
}

// Adds up [slices][columns]. `whole` gets every sum, `head` the first `head_columns` and `tail` the rest; any may be null.
KERNEL void sum_slices(__global const real* partials, __global real* whole, __global real* head, __global real* tail,
                       int slices, long columns, long head_columns, int lanes) {
  __local real slots[GROUP_SIZE];
  const Team team = team_of(lanes);
  real sum = 0;
  if (team.column < columns) {
#pragma unroll 4
    for (int slice = team.lane; slice < slices; slice += lanes) sum += partials[slice * columns + team.column];
  }
  sum = sum_lanes(sum, team.slot, lanes, slots);
  if (team.lane != 0 || team.column >= columns) return;
  if (whole) whole[team.column] = sum;
  if (head && team.column < head_columns) head[team.column] = sum;
  if (tail && team.column >= head_columns) tail[team.column - head_columns] = sum;
}

// `partials` is [slices][2][channels]: a slice's mean, and its sum of squared distances from that mean. Sums are
// taken around a nearby value, because raw sums of squares lose the variance when the mean is large.
KERNEL void slice_moments(__global const storage* x, __global real* partials, SLICE_PARAMETERS) {
  const Strip strip = strip_of(get_global_id(0), state->live * pixels, channels, slice_rows);
  if (strip.first_row >= strip.end_row) return;
  x += strip.channel;
  const real pivot = to_real(x[strip.first_row * channels]);
  real sum = 0, squares = 0;
  for (long row = strip.first_row; row < strip.end_row; ++row) sum += to_real(x[row * channels]) - pivot;
  const real mean = pivot + sum / (strip.end_row - strip.first_row);
  for (long row = strip.first_row; row < strip.end_row; ++row) {
    const real distance = to_real(x[row * channels]) - mean;
    squares += distance * distance;
  }
  partials[strip.slice * 2 * channels + strip.channel] = mean;
  partials[(strip.slice * 2 + 1) * channels + strip.channel] = squares;
}

// Reads only the slices that hold live rows. `moments` is [3][channels].
KERNEL void merge_moments(__global const real* partials, __global real* moments, SLICE_PARAMETERS, int lanes) {
  __local real slots[GROUP_SIZE];
  const Team team = team_of(lanes);
  const long rows = state->live * pixels;
  const int filled = team.column < channels ? min((long)slices, (rows + slice_rows - 1) / slice_rows) : 0;
  const real count = max(rows, 1L), pivot = filled > 0 ? partials[team.column] : 0;

  real sum = 0, squares = 0;
#pragma unroll 4
  for (long slice = team.lane; slice < filled; slice += lanes)
    sum += min(slice_rows, rows - slice * slice_rows) * (partials[slice * 2 * channels + team.column] - pivot);
  const real mean = pivot + sum_lanes(sum, team.slot, lanes, slots) / count;
#pragma unroll 4
  for (long slice = team.lane; slice < filled; slice += lanes) {
    const real distance = partials[slice * 2 * channels + team.column] - mean;
    squares += partials[(slice * 2 + 1) * channels + team.column] +
               min(slice_rows, rows - slice * slice_rows) * distance * distance;
  }
  squares = sum_lanes(squares, team.slot, lanes, slots);
  if (team.lane != 0 || team.column >= channels) return;
  moments[team.column] = mean;
  moments[channels + team.column] = squares / count;
  moments[2L * channels + team.column] = rows;
}
