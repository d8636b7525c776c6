// Column sums and moments of a [rows][channels] matrix, in the two stages of common/slices.cl.
#include "common/slices.cl"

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

// Merges each run of `run_slices` slices into one, with a team for each run and channel, and reads only the slices
// that hold live rows. A single run gives `moments` [3][channels]; several give `merged`, laid out as `partials` is.
KERNEL void merge_moments(__global const real* partials, __global real* merged, __global real* moments,
                          SLICE_PARAMETERS, int run_slices, int lanes) {
  __local real slots[GROUP_SIZE];
  const Team team = team_of(lanes);
  const long run = team.column / channels, channel = team.column % channels, run_rows = run_slices * slice_rows;
  const long rows = clamp(state->live * pixels - run * run_rows, 0L, run_rows);
  const int filled = (rows + slice_rows - 1) / slice_rows;
  partials += run * run_slices * 2 * channels + channel;
  const real count = max(rows, 1L), pivot = filled > 0 ? partials[0] : 0;

  real sum = 0, squares = 0;
#pragma unroll 4
  for (long slice = team.lane; slice < filled; slice += lanes)
    sum += min(slice_rows, rows - slice * slice_rows) * (partials[slice * 2 * channels] - pivot);
  const real mean = pivot + sum_lanes(sum, team.slot, lanes, slots) / count;
#pragma unroll 4
  for (long slice = team.lane; slice < filled; slice += lanes) {
    const real distance = partials[slice * 2 * channels] - mean;
    squares += partials[(slice * 2 + 1) * channels] + min(slice_rows, rows - slice * slice_rows) * distance * distance;
  }
  squares = sum_lanes(squares, team.slot, lanes, slots);
  if (team.lane != 0 || run * run_slices >= slices) return;
  if (merged) {
    merged[run * 2 * channels + channel] = mean;
    merged[(run * 2 + 1) * channels + channel] = squares;
  } else {
    moments[channel] = mean;
    moments[channels + channel] = squares / count;
    moments[2L * channels + channel] = rows;
  }
}
