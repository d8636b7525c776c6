// Group normalisation of [samples][pixels][groups][depth], with `moments` [samples][groups][2] (mean, biased variance).
// A work-group takes one group of one sample.
#include "common/slices.cl"

typedef struct {
  long start, count;
  int first_channel, depth, channels;
} Block;

INLINE Block block_of(long pixels, int channels, int groups) {
  const int depth = channels / groups, first_channel = get_group_id(0) % groups * depth;
  const Block block = {get_group_id(0) / groups * pixels * channels + first_channel, pixels * depth, first_channel,
                       depth, channels};
  return block;
}
INLINE long index_in(Block block, long j) { return block.start + j / block.depth * block.channels + j % block.depth; }
INLINE int channel_in(Block block, long j) { return block.first_channel + j % block.depth; }

KERNEL void normalize_groups(__global const storage* x, __global const real* scale, __global const real* shift,
                             __global storage* y, __global real* moments, long pixels, int channels, int groups,
                             real eps) {
  __local real slots[GROUP_SIZE];
  const Block block = block_of(pixels, channels, groups);
  const int lane = get_local_id(0);
  const real pivot = to_real(x[block.start]);

  real sum = 0, squares = 0;
  for (long j = lane; j < block.count; j += GROUP_SIZE) sum += to_real(x[index_in(block, j)]) - pivot;
  const real mean = pivot + sum_lanes(sum, lane, GROUP_SIZE, slots) / block.count;
  for (long j = lane; j < block.count; j += GROUP_SIZE) {
    const real distance = to_real(x[index_in(block, j)]) - mean;
    squares += distance * distance;
  }
  const real variance = sum_lanes(squares, lane, GROUP_SIZE, slots) / block.count, inverse = 1 / sqrt(variance + eps);
  for (long j = lane; j < block.count; j += GROUP_SIZE) {
    const long i = index_in(block, j), c = channel_in(block, j);
    y[i] = to_storage((to_real(x[i]) - mean) * inverse * scale[c] + shift[c]);
  }
  if (lane < 2) moments[2 * get_group_id(0) + lane] = lane == 0 ? mean : variance;
}

KERNEL void group_gradient(__global const storage* dy, __global const storage* x, __global const real* moments,
                           __global const real* scale, __global storage* dx, long pixels, int channels, int groups,
                           real eps) {
  __local real slots[GROUP_SIZE];
  const Block block = block_of(pixels, channels, groups);
  const int lane = get_local_id(0);
  const real mean = moments[2 * get_group_id(0)], inverse = 1 / sqrt(moments[2 * get_group_id(0) + 1] + eps);

  real sum = 0, weighted = 0;
  for (long j = lane; j < block.count; j += GROUP_SIZE) {
    const long i = index_in(block, j);
    const real gradient = to_real(dy[i]) * scale[channel_in(block, j)];
    sum += gradient;
    weighted += gradient * ((to_real(x[i]) - mean) * inverse);
  }
  sum = sum_lanes(sum, lane, GROUP_SIZE, slots);
  weighted = sum_lanes(weighted, lane, GROUP_SIZE, slots);
  for (long j = lane; j < block.count; j += GROUP_SIZE) {
    const long i = index_in(block, j);
    const real gradient = to_real(dy[i]) * scale[channel_in(block, j)], normalised = (to_real(x[i]) - mean) * inverse;
    dx[i] = to_storage((gradient - (sum + normalised * weighted) / block.count) * inverse);
  }
}

// `partials` is [slices][2][channels]: sums of dy, and of dy * normalised x.
KERNEL void slice_group_sums(__global const storage* dy, __global const storage* x, __global const real* moments,
                             __global real* partials, int groups, real eps, SLICE_PARAMETERS) {
  const Strip strip = strip_of(get_global_id(0), state->live * pixels, channels, slice_rows);
  if (strip.slice >= slices) return;
  const int group = strip.channel / (channels / groups);
  real sum = 0, weighted = 0;
  for (long row = strip.first_row; row < strip.end_row; ++row) {
    const long i = row * channels + strip.channel;
    __global const real* own = moments + 2 * (row / pixels * groups + group);
    sum += to_real(dy[i]);
    weighted += to_real(dy[i]) * ((to_real(x[i]) - own[0]) / sqrt(own[1] + eps));
  }
  partials[strip.slice * 2 * channels + strip.channel] = sum;
  partials[(strip.slice * 2 + 1) * channels + strip.channel] = weighted;
}
