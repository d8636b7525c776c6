// The second stages of the sums that the next ops read.
#include "common/step_state.cl"
#include "streaming/partial_sums.cl"
#include "streaming/statistics.cl"

// The sums are of distances from the row `origin`, or from zero without one.
FINISH_KERNEL finish_moments(__global const float* partial, uint rows, uint channels, __global const storage* origin,
                             uint pixels, __global const StepState* state, __global float* moments,
                             __global const float* earlier, uint earlier_channels, __global float* joined) {
  __local float2 all[ITEMS];
  const MomentsOutput output = {moments, earlier, joined, earlier_channels, channels};
  copy_earlier_moments(&output);
  const float count = (float)state->live * pixels;
  const float2 sum = add_partial_sums(partial, rows, get_group_id(0), channels, all);
  const uint channel = own_channel(get_group_id(0), channels);
  if (writes_result(get_group_id(0), channels))
    store_moments(&output, channel, sum, count, origin ? to_real(origin[channel]) : 0);
}

// The second sum is of g * (x - mean) if `centred`, else of g * x.
FINISH_KERNEL finish_normalize_sums(__global const float* partial, uint rows, uint channels, int centred,
                                    __global const float* moments, float eps, __global float* sums,
                                    __global float* dscale, __global float* dshift) {
  __local float2 all[ITEMS];
  const uint channel = own_channel(get_group_id(0), channels);
  const float mean = centred ? 0 : moments[channel], spread_inverse = rsqrt(moments[channels + channel] + eps);
  const float2 sum = add_partial_sums(partial, rows, get_group_id(0), channels, all);
  if (!writes_result(get_group_id(0), channels)) return;
  store_normalize_sums(sums, dscale, dshift, channel, channels, sum, mean, spread_inverse);
}

// For whole chunks of channels from `first`.
FINISH_KERNEL finish_part_sums(__global const float* partial, uint rows, uint channels, uint first,
                               __global float* sums) {
  __local float2 all[ITEMS];
  const float2 sum = add_partial_sums(partial + first, rows, get_group_id(0), channels, all);
  if (writes_result(get_group_id(0), channels)) sums[own_channel(get_group_id(0), channels)] = sum.x;
}

// Turns the first sums of partial[samples][spans][2][channels] into the `count` results[samples][channels].
FINISH_KERNEL finish_sample_sums(__global const float* partial, uint spans, uint channels, uint count, float divisor,
                                 __global storage* results) {
  const uint i = get_global_id(0);
  if (i >= count) return;
  partial += (size_t)(i / channels) * spans * 2 * channels + i % channels;
  float sum = 0;
  _Pragma("unroll 8") for (uint span = 0; span < spans; ++span) sum += partial[span * 2 * channels];
  results[i] = to_storage(sum / divisor);
}

// Turns partial[samples][spans][2][channels] into results[samples][groups][2]. With `scale`, they are the means of the
// sums weighted by it. With `origin`, the sums are of distances from a group's first value there, and the results are
// its moments. `ways` neighbouring items, a power of two, share each of the `count` groups.
FINISH_KERNEL finish_groups(__global const float* partial, uint spans, uint channels, uint group_channels, uint pixels,
                            uint ways, uint count, __global const float* scale, __global const storage* origin,
                            __global float2* results) {
  __local float2 all[ITEMS];
  const uint own = get_local_id(0), group = (uint)get_global_id(0) / ways, groups = channels / group_channels;
  const uint sample = group / groups, first_channel = group % groups * group_channels;
  float2 sum = 0;
  _Pragma("unroll 4") for (uint i = own % ways; i < (group < count ? spans * group_channels : 0); i += ways) {
    const uint channel = first_channel + i % group_channels;
    __global const float* row = partial + (size_t)(sample * spans + i / group_channels) * 2 * channels;
    sum += (float2)(row[channel], row[channels + channel]) * (scale ? scale[channel] : 1);
  }
  all[own] = sum;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (own % ways != 0 || group >= count) return;
  for (uint way = 1; way < ways; ++way) sum += all[own + way];
  float2 means = sum / ((float)pixels * group_channels);
  if (origin) {
    const float variance = means.y - means.x * means.x;
    means = (float2)(means.x + to_real(origin[sample * pixels * channels + first_channel]), variance < 0 ? 0 : variance);
  }
  results[group] = means;
}
