// One pass of: NORMALIZE, ADD_BEFORE or POOL, ACTIVATION (with WRITE_MASK), DROPOUT, ADD_AFTER. Rows are the output's.
// NORMALIZE_ADDEND gives the addend a batch norm of its own.
// With a SIDE of 2, the output also goes through a 2x2 max pool, to `pooled`.
// Its input is x, or else channels of the tensors that EACH_PART lists, which STORE_JOINED also writes as they are.
#include "common/random.cl"
#include "streaming/span.cl"

#define POOL_MAX 1
#define POOL_AVERAGE 2

typedef struct {
  float8 mean, factor, shift;
} Affine;

#define NORM_PARAMETERS(norm)                                                                                   \
  __global const Floats *norm##_moments, __global const Floats *norm##_scale, __global const Floats *norm##_shift, \
      float norm##_eps, __global float *norm##_mean_update, __global float *norm##_variance_update
#define NORM_ARGUMENTS(norm) \
  norm##_moments, norm##_scale, norm##_shift, norm##_eps, norm##_mean_update, norm##_variance_update

// The item with the first row also records the running statistics' updates.
INLINE Affine start_norm(NORM_PARAMETERS(norm), Span own, uint pieces, __global const StepState* state) {
  const Statistics statistics = own_statistics(norm_moments, norm_eps, own.sample, pieces);
  const Affine affine = {statistics.mean, from_floats(norm_scale[own_piece()]) * statistics.spread_inverse,
                         from_floats(norm_shift[own_piece()])};
  if (norm_mean_update && own.first + own_line() == 0) {
    record_statistics((__global const float*)norm_moments, norm_mean_update, norm_variance_update, pieces, state->live);
  }
  return affine;
}

INLINE float8 apply_affine(float8 x, const Affine* affine) {
  return (x - affine->mean) * affine->factor + affine->shift;
}

INLINE float8 normalized(float8 x, const Affine* affine) {
  return NORMALIZE ? apply_affine(x, affine) : x;
}

#if POOL
// A tap in the padding is clamped and loaded all the same, so that all of a window's loads can start together.
INLINE __global const Piece* tap_at(__global const Piece* x, uint row, int tap, uint pieces, bool* inside) {
  const int y = row / OUT_W % OUT_H * STRIDE_H - PAD_TOP + tap / WINDOW_W;
  const int x_at = row % OUT_W * STRIDE_W - PAD_LEFT + tap % WINDOW_W;
  *inside = (uint)y < IN_H && (uint)x_at < IN_W;
  const uint pixel = (row / (OUT_H * OUT_W) * IN_H + clamp(y, 0, IN_H - 1)) * IN_W + clamp(x_at, 0, IN_W - 1);
  return x + (pixel * pieces + own_piece());
}

// Only its last taps, as far as the stride reaches. The others are the last taps of other windows.
INLINE void prefetch_window(__global const Piece* x, uint row, uint pieces) {
  if (STRIDE_H * STRIDE_W > 9) return;
  UNROLLED for (int r = max(WINDOW_H - STRIDE_H, 0); r < WINDOW_H; ++r) {
    UNROLLED for (int s = max(WINDOW_W - STRIDE_W, 0); s < WINDOW_W; ++s) {
      bool inside;
      prefetch_line(tap_at(x, row, r * WINDOW_W + s, pieces, &inside));
    }
  }
}

INLINE float8 average_piece(__global const Piece* x, const Affine* affine, uint row, uint pieces) {
  float8 sum = 0;
  _Pragma("unroll 9") for (int tap = 0; tap < WINDOW_H * WINDOW_W; ++tap) {
    bool inside;
    const float8 value = normalized(from_piece(*tap_at(x, row, tap, pieces, &inside)), affine);
    sum += inside ? value : (float8)(0);
  }
  return sum * (1.0f / (WINDOW_H * WINDOW_W));
}

// The input whose normalised value is greatest. Normalising keeps, reverses or levels the order, by its factor's sign.
INLINE float8 pick_piece(__global const Piece* x, __global VECTOR(uchar)* choice, float8 direction, uint row,
                         uint pieces) {
  const int top = row / OUT_W % OUT_H * STRIDE_H - PAD_TOP, left = row % OUT_W * STRIDE_W - PAD_LEFT;
  bool inside;
  // Clamped, tap 0 is the first tap inside the image.
  const float8 first = from_piece(*tap_at(x, row, 0, pieces, &inside));
  float8 best = first * direction;
  int8 chosen = max(-top, 0) * WINDOW_W + max(-left, 0);
  _Pragma("unroll 8") for (int tap = 1; tap < WINDOW_H * WINDOW_W; ++tap) {
    const float8 value = from_piece(*tap_at(x, row, tap, pieces, &inside)) * direction;
    if (inside) keep_greater(&best, &chosen, value, tap);
  }
  if (WRITE_CHOICE) choice[row * pieces + own_piece()] = FROM_EIGHT(convert_uchar8(chosen));
  // Where all taps tie at a factor of 0, `best` has lost the input.
  return NORMALIZE ? select(best * direction, first, best == 0 & direction == 0) : best;
}
#endif

#if SIDE > 1
INLINE void store_maximum(const Piece* taps, __global Piece* pooled, __global VECTOR(uchar)* choice, uint row,
                          uint pieces) {
  const uint y = y_of(row, 0) / SIDE, x = x_of(row, 0) / SIDE;
  if (y >= OUT_H || x >= OUT_W) return;
  float8 best = from_piece(taps[0]);
  int8 chosen = 0;
  UNROLLED for (int tap = 1; tap < ROW_PIXELS; ++tap) keep_greater(&best, &chosen, from_piece(taps[tap]), tap);
  const uint at = ((row / (ROWS_DOWN * ROWS_ACROSS) * OUT_H + y) * OUT_W + x) * pieces + own_piece();
  pooled[at] = to_piece(best);
  if (WRITE_CHOICE) choice[at] = FROM_EIGHT(convert_uchar8(chosen));
}
#endif

// The same draws as the reference kernel's. `at` is the piece's place in the tensor.
INLINE float8 dropped_out(float8 values, uint at, uint sample_pieces, int stream, float rate, float gain,
                          __global const StepState* state) {
  const ulong key = extend_key(extend_key(state->random_key, stream), state->first_sample + at / sample_pieces);
#define KEPT(i) (uniform_from(extend_key(key, at % sample_pieces * WIDTH + i)) >= rate ? values.s##i * gain : 0.0f)
  return (float8)(EACH_LANE(KEPT));
}

// Piece p of a row is piece p + offset of the part that has one.
#define PART_PARAMETERS(i) , __global const Piece *part##i, uint part_pieces##i, int offset##i
#define TAKE_PART(i) \
  if (piece + offset##i < part_pieces##i) column = part##i + (piece + offset##i), row_pieces = part_pieces##i;

STREAMING_KERNEL stream_forward(uint rows, uint pieces, uint span, __global const Piece* restrict x,
                                __global const Piece* restrict addend, __global Piece* restrict y,
                                __global uchar* restrict mask, __global VECTOR(uchar)* restrict choice,
                                __global Piece* restrict picked, __global Piece* restrict pooled,
                                NORM_PARAMETERS(main), NORM_PARAMETERS(addend), __global const StepState* state,
                                uint sample_pieces, int stream, float rate, float gain,
                                __global Piece* restrict joined EACH_PART(PART_PARAMETERS)) {
  const Span own = own_span(rows, span);
  const uint piece = own_piece(), first = own.first + own_line(), end = own.end;
  if (piece >= pieces) return;
  __global const Piece* column = x + piece;
  uint row_pieces = pieces;
  EACH_PART(TAKE_PART)
#if POOL
  UNROLLED for (int i = 0; i < PREFETCHED_ROWS; ++i) prefetch_window(x, min(first + i * LINES, end - 1), pieces);
#elif SIDE > 1
  UNROLLED for (int i = 0; i < PREFETCHED_ROWS * ROW_PIXELS; ++i) {
    prefetch_line(column + pixel_of(min(row_of_load(first, i), end - 1), i % ROW_PIXELS) * row_pieces);
  }
#endif
  Affine affine, addend_affine;
  if (NORMALIZE) affine = start_norm(NORM_ARGUMENTS(main), own, pieces, state);
  if (NORMALIZE_ADDEND) addend_affine = start_norm(NORM_ARGUMENTS(addend), own, pieces, state);
  for (uint row = first; row < end; row += BATCH * LINES) {
    Piece inputs[BATCH_PIXELS], addends[BATCH_PIXELS], outputs[BATCH_PIXELS];
    UNROLLED for (int i = 0; i < BATCH_PIXELS; ++i) {
      const uint pixel = pixel_of(min(row_of_load(row, i), end - 1), i % ROW_PIXELS), at = pixel * pieces + piece;
      if (!POOL) inputs[i] = JOINS ? column[pixel * row_pieces] : x[at];
      if (ADD_BEFORE || ADD_AFTER) addends[i] = addend[at];
    }
    UNROLLED for (int i = 0; i < BATCH_PIXELS; ++i) {
      const uint own_row = row_of_load(row, i);
      if (own_row >= end || !has_pixel(own_row, i % ROW_PIXELS)) continue;
      const uint at = pixel_of(own_row, i % ROW_PIXELS) * pieces + piece;
#if POOL == POOL_MAX
      float8 value = pick_piece(x, choice, NORMALIZE ? sign(affine.factor) : (float8)(1), own_row, pieces);
      if (WRITE_PICKED) picked[at] = to_piece(value);
      value = normalized(value, &affine);
#elif POOL == POOL_AVERAGE
      float8 value = average_piece(x, &affine, own_row, pieces);
#else
      if (STORE_JOINED) joined[at] = inputs[i];
      float8 value = normalized(from_piece(inputs[i]), &affine);
#endif
      if (NORMALIZE_ADDEND) value += apply_affine(from_piece(addends[i]), &addend_affine);
      if (ADD_BEFORE && !NORMALIZE_ADDEND) value += from_piece(addends[i]);
      if (WRITE_MASK) mask[at] = mask_of_chunk(ACTIVATION, value);
      if (ACTIVATION >= 0) value = activate_chunk(ACTIVATION, value);
      if (DROPOUT) value = dropped_out(value, at, sample_pieces, stream, rate, gain, state);
      if (ADD_AFTER) value += from_piece(addends[i]);
      y[at] = outputs[i] = to_piece(value);
#if SIDE > 1
      if ((i + 1) % ROW_PIXELS == 0) store_maximum(outputs + i + 1 - ROW_PIXELS, pooled, choice, own_row, pieces);
#endif
    }
  }
}
