// The second stages of sums. These launches are short and wait on latency, so each spreads its rows over many items.
#include "common/chunks.cl"
#include "common/step_state.cl"

#define FINISH_KERNEL __kernel __attribute__((reqd_work_group_size(ITEMS, 1, 1))) void
#define WAYS (ITEMS / 8)
#define BATCH 9  // loads that an item starts before it waits for one

// Items past the last channel repeat it, and write nothing.
INLINE uint own_channel(uint channels) { return min((uint)(get_group_id(0) * 8 + get_local_id(0) % 8), channels - 1); }
INLINE bool writes_result(uint channels) { return get_local_id(0) < min(8u, channels - (uint)get_group_id(0) * 8); }

// Adds up partial[rows][2][channels] for the work-group's 8 channels. The first 8 items get the results.
INLINE float2 add_partial_sums(__global const float* partial, uint rows, uint channels, __local float2* all) {
  const uint own = get_local_id(0), channel = own_channel(channels);
  float2 sum = 0;
  for (uint first = own / 8; first < rows; first += BATCH * WAYS) {
    float2 loaded[BATCH];
    UNROLLED for (uint i = 0; i < BATCH; ++i) {
      const uint at = min(first + i * WAYS, rows - 1) * 2 * channels + channel;
      loaded[i] = (float2)(partial[at], partial[at + channels]);
    }
    UNROLLED for (uint i = 0; i < BATCH; ++i) sum += first + i * WAYS < rows ? loaded[i] : (float2)(0);
  }
  all[own] = sum;
  barrier(CLK_LOCAL_MEM_FENCE);
  UNROLLED for (uint way = 1; way < WAYS; ++way) sum += all[way * 8 + own % 8];
  return sum;
}

// The sums are of distances from the row `origin`, or from zero without one.
// `joined` is optional: it gets the moments of `earlier`'s channels, and then these.
FINISH_KERNEL finish_moments(__global const float* partial, uint rows, uint channels, __global const storage* origin,
                             uint pixels, __global const StepState* state, __global float* moments,
                             __global const float* earlier, uint earlier_channels, __global float* joined) {
  __local float2 all[ITEMS];
  const uint all_channels = earlier_channels + channels;
  for (uint i = get_global_id(0); i < 3 * earlier_channels; i += get_global_size(0)) {
    joined[i / earlier_channels * all_channels + i % earlier_channels] = earlier[i];
  }
  const float count = (float)state->live * pixels;
  const float2 means = add_partial_sums(partial, rows, channels, all) / count;
  const uint channel = own_channel(channels);
  if (!writes_result(channels)) return;
  const float variance = means.y - means.x * means.x;
  const float results[3] = {count == 0 ? 0 : means.x + (origin ? to_real(origin[channel]) : 0),
                            count <= 1 || variance < 0 ? 0 : variance, count};
  UNROLLED for (uint row = 0; row < 3; ++row) {
    moments[row * channels + channel] = results[row];
    if (joined) joined[row * all_channels + earlier_channels + channel] = results[row];
  }
}

// The second sum is of g * (x - mean) if `centred`, else of g * x.
FINISH_KERNEL finish_normalize_sums(__global const float* partial, uint rows, uint channels, int centred,
                                    __global const float* moments, float eps, __global float* sums,
                                    __global float* dscale, __global float* dshift) {
  __local float2 all[ITEMS];
  const uint channel = own_channel(channels);
  const float mean = centred ? 0 : moments[channel], spread_inverse = rsqrt(moments[channels + channel] + eps);
  const float2 sum = add_partial_sums(partial, rows, channels, all);
  if (!writes_result(channels)) return;
  const float weighted = (sum.y - mean * sum.x) * spread_inverse;
  sums[channel] = sum.x, sums[channels + channel] = weighted;
  if (dshift) dshift[channel] = sum.x;
  if (dscale) dscale[channel] = weighted;
}

FINISH_KERNEL finish_parameter_sums(__global const float* partial, uint rows, uint channels, __global float* first,
                                    __global float* second) {
  __local float2 all[ITEMS];
  const float2 sum = add_partial_sums(partial, rows, channels, all);
  if (!writes_result(channels)) return;
  if (first) first[own_channel(channels)] = sum.x;
  if (second) second[own_channel(channels)] = sum.y;
}

// For whole chunks of channels from `first`.
FINISH_KERNEL finish_part_sums(__global const float* partial, uint rows, uint channels, uint first,
                               __global float* sums) {
  __local float2 all[ITEMS];
  const float2 sum = add_partial_sums(partial + first, rows, channels, all);
  if (writes_result(channels)) sums[own_channel(channels)] = sum.x;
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

// Adds up copies[splits][stride]. Of the `count` results, the first `weights` go to dweight and the rest to dbias.
// `ways` items, a power of two, share each result.
FINISH_KERNEL sum_splits(__global const float* restrict copies, uint splits, uint stride, uint ways, uint count,
                         uint weights, __global float* dweight, __global float* dbias) {
  __local float4 all[ITEMS];
  const uint width = ITEMS / ways, own = get_local_id(0), first = (get_group_id(0) * width + own % width) * 4;
  float4 sum = 0;
  for (uint split = own / width; split < splits && first < count; split += BATCH * ways) {
    float4 loaded[BATCH];
    UNROLLED for (uint i = 0; i < BATCH; ++i) {
      const uint at = split + i * ways;
      loaded[i] = at < splits ? *(__global const float4*)(copies + at * stride + first) : (float4)(0);
    }
    UNROLLED for (uint i = 0; i < BATCH; ++i) sum += loaded[i];
  }
  for (uint upper = ITEMS / 2; upper >= width; upper /= 2) {
    if (own >= upper && own < 2 * upper) all[own] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (own < upper) sum += all[own + upper];
  }
  if (own >= width) return;
  if (first + 4 <= weights) {
    *(__global float4*)(dweight + first) = sum;
    return;
  }
  const float lanes[4] = {sum.x, sum.y, sum.z, sum.w};
  UNROLLED for (uint lane = 0; lane < 4; ++lane) {
    const uint at = first + lane;
    if (at < count) *(at < weights ? dweight + at : dbias + (at - weights)) = lanes[lane];
  }
}
