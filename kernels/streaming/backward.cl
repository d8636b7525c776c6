// One pass that finds a gradient g, from dy through POOL, ADD and ACTIVATION, and puts it to up to three uses:
//   STORE_GRADIENT  writes it
//   SUMS            adds up g and g * (x - mean) over the live rows
//   NORMALIZE       carries it through a batch or group norm to dx, and under ACCUMULATE adds channels of `earlier`
// Rows are the pooling's input's.
#include "streaming/span.cl"
#include "streaming/span_sums.cl"

#define POOL_MAX 1
#define POOL_AVERAGE 2

#if POOL
// Gathers from each window that holds the pixel, so that no two items add to one place.
INLINE float8 unpool_piece(__global const Piece* dy, __global const PackedBytes* choice, uint row, int pixel,
                           uint pieces) {
#if SIDE > 1
  const uint top = row / ROWS_ACROSS % ROWS_DOWN, left = row % ROWS_ACROSS, sample = row / (ROWS_DOWN * ROWS_ACROSS);
  const uint y = pixel / SIDE + PAD_TOP, x = pixel % SIDE + PAD_LEFT;
#else
  const uint top = 0, left = 0, sample = row / (IN_H * IN_W);
  const uint y = row / IN_W % IN_H + PAD_TOP, x = row % IN_W + PAD_LEFT;
#endif
  float8 sum = 0;
  _Pragma("unroll 3") for (uint up = 0; up * STRIDE_H < WINDOW_H; ++up) {
    _Pragma("unroll 3") for (uint back = 0; back * STRIDE_W < WINDOW_W; ++back) {
      const uint out_y = top + y / STRIDE_H - up, r = y % STRIDE_H + up * STRIDE_H;
      const uint out_x = left + x / STRIDE_W - back, s = x % STRIDE_W + back * STRIDE_W;
      if (SIDE > 1 && (r >= WINDOW_H || s >= WINDOW_W)) continue;
      const bool holds = out_y < OUT_H && out_x < OUT_W && r < WINDOW_H && s < WINDOW_W;
      const uint at = (holds ? (sample * OUT_H + out_y) * OUT_W + out_x : 0) * pieces + own_piece();
      const float8 gradient = from_piece(dy[at]);
      if (POOL == POOL_AVERAGE) {
        sum += holds ? gradient : (float8)(0);
      } else {
        // A byte of `other` is zero where this pixel was chosen.
        const uint2 other = (from_bytes(choice[at]) ^ (r * WINDOW_W + s) * 0x01010101u) | (holds ? 0u : ~0u);
#define CHOSEN(i) ((i < 4 ? other.x : other.y) & 0xffu << i % 4 * 8 ? 0.0f : gradient.s##i)
        sum += (float8)(EACH_LANE(CHOSEN));
      }
    }
  }
  return POOL == POOL_AVERAGE ? sum * (1.0f / (WINDOW_H * WINDOW_W)) : sum;
}
#endif

#if SIDE > 1
INLINE void prefetch_pooled(__global const Piece* dy, __global const PackedBytes* choice, uint row, uint pieces) {
  const uint y = min(y_of(row, 0) / SIDE, OUT_H - 1u), x = min(x_of(row, 0) / SIDE, OUT_W - 1u);
  const uint at = ((row / (ROWS_DOWN * ROWS_ACROSS) * OUT_H + y) * OUT_W + x) * pieces + own_piece();
  prefetch_line(dy + at);
  if (POOL == POOL_MAX) prefetch_line(choice + at);
}
#endif

STREAMING_KERNEL stream_backward(uint rows, uint pieces, uint span, __global const Piece* restrict dy,
                                 __global const Piece* restrict addend, __global const PackedBytes* restrict choice,
                                 __global const uchar* restrict mask, __global const Piece* restrict saved,
                                 __global Piece* restrict gradient, __global const Piece* restrict x,
                                 __global const Floats* restrict moments, float eps, __global float* partial,
                                 __global const Floats* restrict scale, __global const Floats* restrict sums,
                                 __global Piece* restrict dx, uint sample_rows, __global const StepState* state,
                                 __global const Piece* restrict earlier, uint earlier_pieces, uint earlier_first,
                                 __global uint* arrivals, __global float* finished, __global float* dscale,
                                 __global float* dshift) {
  const Span own = own_span(rows, span);
  const uint piece = own_piece(), end = piece < pieces ? own.end : 0, live_rows = SUMS ? state->live * sample_rows : 0;
#if SIDE > 1 && !SUMS
  UNROLLED for (int i = 0; i < PREFETCHED_ROWS && piece < pieces; ++i) {
    const uint row = min(own.first + own_line() + i * LINES, end - 1);
    prefetch_pooled(dy, choice, row, pieces);
    UNROLLED for (int pixel = 0; pixel < ROW_PIXELS; ++pixel) {
      if (NORMALIZE) prefetch_line(x + pixel_of(row, pixel) * pieces + piece);
      if (ADD) prefetch_line(addend + pixel_of(row, pixel) * pieces + piece);
    }
  }
#endif
  Statistics statistics = {(float8)(0), (float8)(0)};
  if ((SUMS || NORMALIZE) && piece < pieces) statistics = own_statistics(moments, eps, own.sample, pieces);
  const float8 mean = statistics.mean, spread_inverse = statistics.spread_inverse;
  float8 factor = 0, offset = 0, slope = 0, first_sum = 0, second_sum = 0;
  if (NORMALIZE && piece < pieces) {
    factor = from_floats(scale[piece]) * spread_inverse;
#if GROUP_C
    // A group's sums are means already, weighted by the scale.
    offset = group_values(sums, own.sample, pieces, 0) * spread_inverse;
    slope = group_values(sums, own.sample, pieces, 1) * spread_inverse * spread_inverse;
#else
    if (sums) {
      const float8 share = factor * from_floats(1 / max(moments[2 * pieces + piece], 1.0f));
      offset = from_floats(sums[piece]) * share;
      slope = from_floats(sums[pieces + piece]) * share * spread_inverse;
    }
#endif
  }

  for (uint row = own.first + own_line(); row < end; row += BATCH * LINES) {
    Piece gradients[BATCH_PIXELS], addends[BATCH_PIXELS], saved_values[BATCH_PIXELS];
    Piece inputs[BATCH_PIXELS], earlier_values[BATCH_PIXELS];
    float8 unpooled[BATCH_PIXELS];
    uint masks[BATCH_PIXELS];
    UNROLLED for (int i = 0; i < BATCH_PIXELS; ++i) {
      const uint loaded_row = min(row_of_load(row, i), end - 1), pixel = pixel_of(loaded_row, i % ROW_PIXELS);
      const uint at = pixel * pieces + piece;
#if POOL
      unpooled[i] = unpool_piece(dy, choice, loaded_row, i % ROW_PIXELS, pieces);
#else
      gradients[i] = dy[at];
#endif
      if (ADD) addends[i] = addend[at];
      if (READ_MASK) masks[i] = mask[at];
      if (ACTIVATION >= 0 && !READ_MASK) saved_values[i] = saved[at];
      if (SUMS || NORMALIZE) inputs[i] = x[at];
      if (ACCUMULATE) earlier_values[i] = earlier[pixel * earlier_pieces + earlier_first + piece];
    }
    UNROLLED for (int i = 0; i < BATCH_PIXELS; ++i) {
      const uint own_row = row_of_load(row, i);
      if (own_row >= end || !has_pixel(own_row, i % ROW_PIXELS)) continue;
      const uint at = pixel_of(own_row, i % ROW_PIXELS) * pieces + piece;
      float8 g = POOL ? unpooled[i] : from_piece(gradients[i]);
      if (ADD) g += from_piece(addends[i]);
      if (READ_MASK) g = apply_mask(g, masks[i]);
      if (ACTIVATION >= 0 && !READ_MASK) g = activate_chunk_gradient(ACTIVATION, g, from_piece(saved_values[i]));
      if (STORE_GRADIENT) gradient[at] = to_piece(g);
      if (SUMS && own_row < live_rows) first_sum += g, second_sum += g * (from_piece(inputs[i]) - mean);
      if (!NORMALIZE) continue;
      g = factor * g - offset - (from_piece(inputs[i]) - mean) * slope;
      dx[at] = to_piece(ACCUMULATE ? g + from_piece(earlier_values[i]) : g);
    }
  }
#if SUMS
  // Each sample has a spread of its own, so it is applied before samples are added up.
  if (GROUP_C && own.first < live_rows) second_sum *= spread_inverse;
  DECLARE_SUMS_MEMORY;
  store_partial_sums(first_sum, second_sum, all, partial, pieces);
#endif
#if FINISHES
  end_normalize_sums(all, partial, arrivals, pieces * WIDTH, (__global const float*)moments, eps, finished, dscale, dshift);
#endif
}
