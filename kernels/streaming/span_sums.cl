// Sums over a pass's rows. Each work-group writes its row of partial[spans][2][channels]. Another launch adds up the
// rows, or under FINISHES the last work-group to arrive for its channels does, in a fixed order.
#include "common/arrivals.cl"
#include "streaming/statistics.cl"

#define SPAN_ITEMS (LINES * LANES)
#define SPAN_CHANNELS (LANES * WIDTH)
// add_spans needs two floats for each item, and then one for whether the work-group came last.
#define DECLARE_SUMS_MEMORY __local float all[SPAN_ITEMS * (FINISHES && WIDTH < 3 ? 3 : WIDTH)]

INLINE void store_partial_sums(float8 first, float8 second, __local float* all, __global float* partial, uint pieces) {
  for (uint which = 0; which < 2; ++which) {
    STORE_FLOATS(which ? second : first, get_local_id(0), all);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint i = get_local_id(0); i < SPAN_CHANNELS; i += SPAN_ITEMS) {
      float sum = 0;
      for (uint line = 0; line < LINES; ++line) sum += all[line * SPAN_CHANNELS + i];
      const uint channel = get_group_id(0) * SPAN_CHANNELS + i;
      if (channel < pieces * WIDTH) publish(partial + ((span_index() * 2 + which) * pieces * WIDTH + channel), sum);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
}

#if FINISHES
#define SPAN_WAYS (SPAN_ITEMS / SPAN_CHANNELS)
#define SPANS_AT_ONCE 8  // whose loads an item starts before it waits for one

INLINE uint summed_channel(void) { return get_group_id(0) * SPAN_CHANNELS + (uint)get_local_id(0) % SPAN_CHANNELS; }

// The spans add up in runs of `spans`. It is true for the items that get the `sum` of their run and summed_channel().
INLINE bool add_spans(float2* sum, __local float* all, __global float* partial, __global uint* arrivals, uint channels,
                      uint spans) {
  const uint own = get_local_id(0), run = span_index() / spans, way = own / SPAN_CHANNELS;
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  if (own == 0) all[2 * SPAN_ITEMS] = arrives_last(arrivals + (run * get_num_groups(0) + get_group_id(0)), spans);
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  const bool adds = all[2 * SPAN_ITEMS] != 0 && way < SPAN_WAYS && summed_channel() < channels;
  partial += run * spans * 2 * channels + summed_channel();
  float2 own_sum = 0;
  for (uint first = way; adds && first < spans; first += SPANS_AT_ONCE * SPAN_WAYS) {
    float2 loaded[SPANS_AT_ONCE];
    UNROLLED for (uint i = 0; i < SPANS_AT_ONCE; ++i) {
      const uint at = (first + i * SPAN_WAYS) * 2 * channels;
      loaded[i] = 0;
      if (first + i * SPAN_WAYS < spans) loaded[i] = (float2)(published(partial + at), published(partial + at + channels));
    }
    UNROLLED for (uint i = 0; i < SPANS_AT_ONCE; ++i) own_sum += loaded[i];
  }
  vstore2(own_sum, own, all);
  barrier(CLK_LOCAL_MEM_FENCE);
  *sum = 0;
  for (uint each = 0; way == 0 && each < SPAN_WAYS; ++each) *sum += vload2(each * SPAN_CHANNELS + own, all);
  barrier(CLK_LOCAL_MEM_FENCE);
  return adds && way == 0;
}

// From sums of g and of g * (x - mean).
INLINE void end_normalize_sums(__local float* all, __global float* partial, __global uint* arrivals, uint channels,
                               __global const float* moments, float eps, __global float* sums, __global float* dscale,
                               __global float* dshift) {
  float2 sum;
  if (!add_spans(&sum, all, partial, arrivals, channels, get_num_groups(1))) return;
  store_normalize_sums(sums, dscale, dshift, summed_channel(), channels, sum, 0,
                       rsqrt(moments[channels + summed_channel()] + eps));
}

// To results[samples][channels].
INLINE void end_sample_sums(__local float* all, __global float* partial, __global uint* arrivals, uint channels,
                            uint spans, float divisor, __global storage* results) {
  float2 sum;
  if (!add_spans(&sum, all, partial, arrivals, channels, spans)) return;
  results[span_index() / spans * channels + summed_channel()] = to_storage(sum.x / divisor);
}
#endif
