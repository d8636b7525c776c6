// One pass that finds a gradient g, from dy through ADD or POOL and then ACTIVATION, and puts it to up to three uses:
//   STORE_GRADIENT  writes it
//   SUMS            adds up g and g * (x - mean) over the live rows
//   NORMALIZE       carries it through a batch norm to dx
// Rows are the pooling's input's.
#include "streaming/span.cl"

#define POOL_MAX 1
#define POOL_AVERAGE 2

#if POOL
// Gathers from each window that holds the pixel, so that no two items add to one place.
INLINE float8 unpool_chunk(__global const Chunk* dy, __global const uint2* choice, uint row, uint chunks) {
  const uint y = row / IN_W % IN_H + PAD_TOP, x = row % IN_W + PAD_LEFT, first_row = row / (IN_H * IN_W) * OUT_H;
  float8 sum = 0;
  _Pragma("unroll 3") for (uint up = 0; up * STRIDE_H < WINDOW_H; ++up) {
    _Pragma("unroll 3") for (uint back = 0; back * STRIDE_W < WINDOW_W; ++back) {
      const uint out_y = y / STRIDE_H - up, r = y % STRIDE_H + up * STRIDE_H;
      const uint out_x = x / STRIDE_W - back, s = x % STRIDE_W + back * STRIDE_W;
      const bool holds = out_y < OUT_H && out_x < OUT_W && r < WINDOW_H && s < WINDOW_W;
      const uint at = (holds ? (first_row + out_y) * OUT_W + out_x : 0) * chunks + own_chunk();
      const float8 gradient = from_chunk(dy[at]);
      if (POOL == POOL_AVERAGE) {
        sum += holds ? gradient : (float8)(0);
      } else {
        // A byte of `other` is zero where this pixel was chosen.
        const uint2 other = holds ? choice[at] ^ (r * WINDOW_W + s) * 0x01010101u : (uint2)(~0u);
#define CHOSEN(i) ((i < 4 ? other.x : other.y) & 0xffu << i % 4 * 8 ? 0.0f : gradient.s##i)
        sum += (float8)(EACH_LANE(CHOSEN));
      }
    }
  }
  return POOL == POOL_AVERAGE ? sum * (1.0f / (WINDOW_H * WINDOW_W)) : sum;
}
#endif

STREAMING_KERNEL stream_backward(uint rows, uint chunks, uint span, __global const Chunk* restrict dy,
                                 __global const Chunk* restrict addend, __global const uint2* restrict choice,
                                 __global const uchar* restrict mask, __global const Chunk* restrict saved,
                                 __global Chunk* restrict gradient, __global const Chunk* restrict x,
                                 __global const float8* restrict moments, float eps, __global float* restrict partial,
                                 __global const float8* restrict scale, __global const float8* restrict sums,
                                 __global Chunk* restrict dx, uint pixels, __global const StepState* state) {
  const uint chunk = own_chunk(), end = chunk < chunks ? min(rows, (span_index() + 1) * span) : 0;
  const uint live_rows = SUMS ? state->live * pixels : 0;
  float8 mean = 0, factor = 0, mean_gradient = 0, slope = 0, first_sum = 0, second_sum = 0;
  if ((SUMS || NORMALIZE) && chunk < chunks) mean = moments[chunk];
  if (NORMALIZE && chunk < chunks) {
    const float8 spread_inverse = rsqrt(moments[chunks + chunk] + eps);
    factor = scale[chunk] * spread_inverse;
    if (sums) {
      const float8 share = 1 / max(moments[2 * chunks + chunk], 1.0f);
      mean_gradient = sums[chunk] * share, slope = sums[chunks + chunk] * share * spread_inverse;
    }
  }

  for (uint row = span_index() * span + own_line(); row < end; row += BATCH * LINES) {
    Chunk gradients[BATCH], addends[BATCH], saved_values[BATCH], inputs[BATCH];
    uint masks[BATCH];
    UNROLLED for (int i = 0; i < BATCH; ++i) {
      const uint at = min(row + i * LINES, end - 1) * chunks + chunk;
      if (!POOL) gradients[i] = dy[at];
      if (ADD) addends[i] = addend[at];
      if (READ_MASK) masks[i] = mask[at];
      if (ACTIVATION >= 0 && !READ_MASK) saved_values[i] = saved[at];
      if (SUMS || NORMALIZE) inputs[i] = x[at];
    }
    UNROLLED for (int i = 0; i < BATCH; ++i) {
      if (row + i * LINES >= end) continue;
      const uint at = (row + i * LINES) * chunks + chunk;
#if POOL
      float8 g = unpool_chunk(dy, choice, row + i * LINES, chunks);
#else
      float8 g = from_chunk(gradients[i]);
#endif
      if (ADD) g += from_chunk(addends[i]);
      if (READ_MASK) g = apply_mask(g, masks[i]);
      if (ACTIVATION >= 0 && !READ_MASK) g = activate_chunk_gradient(ACTIVATION, g, from_chunk(saved_values[i]));
      if (STORE_GRADIENT) gradient[at] = to_chunk(g);
      if (SUMS && row + i * LINES < live_rows) first_sum += g, second_sum += g * (from_chunk(inputs[i]) - mean);
      if (NORMALIZE) dx[at] = to_chunk(factor * (g - mean_gradient - (from_chunk(inputs[i]) - mean) * slope));
    }
  }
#if SUMS
  __local float all[LINES * LANES * 8];
  store_partial_sums(first_sum, second_sum, all, partial, chunks);
#endif
}
