// Depthwise convolution. A work-item takes a run of channels in a strip of STRIP pixels down one column, so it loads
// each row of the source once for all the windows that hold it. Neighbours take neighbouring runs and then columns,
// which is the order of memory, and the cache serves the overlap between columns.
#include "common/lanes.cl"
#include "common/step_state.cl"
#include "portable/epilogue.cl"

#define TAPS (WINDOW_H * WINDOW_W)
#define RUNS (CHANNELS / RUN)

#if PASS_DATA_GRADIENT
#define SOURCE_H OUT_H
#define SOURCE_W OUT_W
#define RESULT_H IN_H
#define RESULT_W IN_W
// STRIP is a multiple of the stride, so the taps that meet each row of a strip are known when compiling.
#define REACH (((WINDOW_H - 1) * DILATION_H + STRIDE_H - 1) / STRIDE_H)
#define SPAN (REACH + (STRIP - 1 + PAD_TOP) / STRIDE_H + 1)
INLINE uint first_source_row(uint top) { return top / STRIDE_H - REACH; }
INLINE int span_row(int i, int r) {
  const int scaled = REACH * STRIDE_H + i + PAD_TOP - r * DILATION_H;
  return scaled % STRIDE_H == 0 ? scaled / STRIDE_H : -1;
}
INLINE uint source_column(uint x, uint s) {
  const int scaled = x + PAD_LEFT - s * DILATION_W;
  return scaled >= 0 && scaled % STRIDE_W == 0 ? scaled / STRIDE_W : SOURCE_W;
}
#else
#define SOURCE_H IN_H
#define SOURCE_W IN_W
#define RESULT_H OUT_H
#define RESULT_W OUT_W
#define SPAN ((STRIP - 1) * STRIDE_H + (WINDOW_H - 1) * DILATION_H + 1)
INLINE uint first_source_row(uint top) { return top * STRIDE_H - PAD_TOP; }
INLINE int span_row(int i, int r) { return i * STRIDE_H + r * DILATION_H; }
INLINE uint source_column(uint x, uint s) { return x * STRIDE_W - PAD_LEFT + s * DILATION_W; }
#endif

#define STRIPS_DOWN ((RESULT_H + STRIP - 1) / STRIP)

typedef struct {
  uint sample, top, x, channel;
} Strip;

INLINE Strip strip_at(uint index, uint run) {
  const Strip strip = {index / (STRIPS_DOWN * RESULT_W), index / RESULT_W % STRIPS_DOWN * STRIP, index % RESULT_W,
                       run * RUN};
  return strip;
}

INLINE bool has_row(Strip strip, uint i) { return !overhangs(strip.top + i, RESULT_H, STRIP); }

INLINE uint result_index(Strip strip, uint i) {
  return ((strip.sample * RESULT_H + strip.top + i) * RESULT_W + strip.x) * CHANNELS + strip.channel;
}

// The source's rows under column `s` of the strip's windows. The compiler drops those that no tap meets.
INLINE void load_span(PackedRun* span, __global const storage* source, Strip strip, uint s) {
  const uint first_row = first_source_row(strip.top), column = source_column(strip.x, s);
  const uint start = ((strip.sample * SOURCE_H + first_row) * SOURCE_W + column) * CHANNELS + strip.channel;
  UNROLLED for (uint j = 0; j < SPAN; ++j) {
    span[j] = 0;
    if ((column < SOURCE_W) & (first_row + j < SOURCE_H)) span[j] = load_packed(source, start + j * (SOURCE_W * CHANNELS));
  }
}

#if !PASS_WEIGHT_GRADIENT
// The weights are `arranged` as [taps][channels].
KERNEL void depthwise(__global const storage* restrict source, __global const storage* restrict arranged,
                      EPILOGUE_PARAMETERS) {
  const Strip strip = strip_at((uint)get_global_id(0) / RUNS, (uint)get_global_id(0) % RUNS);
  if (strip.sample >= SAMPLES) return;
  Run sums[STRIP];
  UNROLLED for (uint i = 0; i < STRIP; ++i) sums[i] = 0;
#if WINDOW_W <= 3
  UNROLLED
#else
  _Pragma("unroll 1")
#endif
  for (uint s = 0; s < WINDOW_W; ++s) {
    PackedRun span[SPAN];
    load_span(span, source, strip, s);
    UNROLLED for (uint r = 0; r < WINDOW_H; ++r) {
      const Run weights = load_run(arranged, (r * WINDOW_W + s) * CHANNELS + strip.channel);
      UNROLLED for (uint i = 0; i < STRIP; ++i)
        if (span_row(i, r) >= 0) sums[i] += weights * unpack_run(span[span_row(i, r)]);
    }
  }
  UNROLLED for (uint i = 0; i < STRIP; ++i)
    if (has_row(strip, i)) finish_run(sums[i], result_index(strip, i), strip.channel, EPILOGUE_ARGUMENTS);
}

#else
// A work-group is [LANES][WINDOW_W][GROUP_RUNS], and sums one slice of the strips for GROUP_RUNS runs of channels.
// A work-item keeps one column of the window. Each slice's row of `partials` is [taps][channels], then any bias's sums.
#define LANE_ITEMS (WINDOW_W * GROUP_RUNS)
#define LANES (GROUP_SIZE / LANE_ITEMS)

KERNEL void depthwise_weight_gradient(__global const storage* restrict x, __global const storage* restrict dy,
                                      __global float* restrict partials, __global const StepState* state) {
  __local Run exchange[GROUP_SIZE];
  const uint item = get_local_id(0), slice = (uint)get_group_id(0) / (RUNS / GROUP_RUNS);
  const uint first_run = (uint)get_group_id(0) % (RUNS / GROUP_RUNS) * GROUP_RUNS;
  const uint end = min((slice + 1) * SLICE_STRIPS, (uint)state->live * (STRIPS_DOWN * RESULT_W));

  Run sums[WINDOW_H + BIAS_GRADIENT];
  UNROLLED for (uint r = 0; r < WINDOW_H + BIAS_GRADIENT; ++r) sums[r] = 0;
  _Pragma("unroll 1") for (uint index = slice * SLICE_STRIPS + item / LANE_ITEMS; index < end; index += LANES) {
    const Strip strip = strip_at(index, first_run + item % GROUP_RUNS);
    PackedRun span[SPAN], gradients[STRIP];
    load_span(span, x, strip, item / GROUP_RUNS % WINDOW_W);
    UNROLLED for (uint i = 0; i < STRIP; ++i) {
      gradients[i] = 0;
      if (has_row(strip, i)) gradients[i] = load_packed(dy, result_index(strip, i));
    }
    UNROLLED for (uint i = 0; i < STRIP; ++i) {
      UNROLLED for (uint r = 0; r < WINDOW_H; ++r) sums[r] += unpack_run(gradients[i]) * unpack_run(span[span_row(i, r)]);
      if (BIAS_GRADIENT) sums[WINDOW_H] += unpack_run(gradients[i]);
    }
  }

  partials += slice * SLICE_STRIDE;
  UNROLLED for (uint r = 0; r < WINDOW_H + BIAS_GRADIENT; ++r) {
    exchange[item] = sums[r];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint place = item; place < LANE_ITEMS * RUN; place += GROUP_SIZE) {
      float sum = 0;
      for (uint lane = 0; lane < LANES; ++lane) sum += ((__local const float*)exchange)[lane * LANE_ITEMS * RUN + place];
      const uint channel = first_run * RUN + place % (GROUP_RUNS * RUN), s = place / (GROUP_RUNS * RUN);
      if (r < WINDOW_H) partials[(r * WINDOW_W + s) * CHANNELS + channel] = sum;
      else if (s == 0) partials[CHANNELS * TAPS + channel] = sum;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
}
#endif
