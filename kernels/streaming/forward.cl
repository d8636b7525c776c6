// One pass of: NORMALIZE, ADD_BEFORE or POOL, ACTIVATION (with WRITE_MASK), DROPOUT, ADD_AFTER. Rows are the output's.
// Its input is x, or else channels of the tensors that EACH_PART lists, which STORE_JOINED also writes as they are.
#include "common/random.cl"
#include "streaming/span.cl"

#define POOL_MAX 1
#define POOL_AVERAGE 2

typedef struct {
  float8 mean, factor, shift;
} Affine;

INLINE float8 normalized(float8 x, const Affine* affine) {
  return NORMALIZE ? (x - affine->mean) * affine->factor + affine->shift : x;
}

#if POOL
// A tap in the padding is clamped and loaded all the same, so that all of a window's loads can start together.
INLINE Piece load_tap(__global const Piece* x, uint row, int tap, uint pieces, bool* inside) {
  const int y = row / OUT_W % OUT_H * STRIDE_H - PAD_TOP + tap / WINDOW_W;
  const int x_at = row % OUT_W * STRIDE_W - PAD_LEFT + tap % WINDOW_W;
  *inside = (uint)y < IN_H && (uint)x_at < IN_W;
  const uint pixel = (row / (OUT_H * OUT_W) * IN_H + clamp(y, 0, IN_H - 1)) * IN_W + clamp(x_at, 0, IN_W - 1);
  return x[pixel * pieces + own_piece()];
}

INLINE float8 average_piece(__global const Piece* x, const Affine* affine, uint row, uint pieces) {
  float8 sum = 0;
  _Pragma("unroll 9") for (int tap = 0; tap < WINDOW_H * WINDOW_W; ++tap) {
    bool inside;
    const float8 value = normalized(from_piece(load_tap(x, row, tap, pieces, &inside)), affine);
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
  const float8 first = from_piece(load_tap(x, row, 0, pieces, &inside));
  float8 best = first * direction;
  int8 chosen = max(-top, 0) * WINDOW_W + max(-left, 0);
  _Pragma("unroll 8") for (int tap = 1; tap < WINDOW_H * WINDOW_W; ++tap) {
    const float8 value = from_piece(load_tap(x, row, tap, pieces, &inside)) * direction;
    if (inside) keep_greater(&best, &chosen, value, tap);
  }
  if (WRITE_CHOICE) choice[row * pieces + own_piece()] = FROM_EIGHT(convert_uchar8(chosen));
  // Where all taps tie at a factor of 0, `best` has lost the input.
  return NORMALIZE ? select(best * direction, first, best == 0 & direction == 0) : best;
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
                                __global Piece* restrict picked,
                                __global const Floats* restrict moments, __global const Floats* restrict scale,
                                __global const Floats* restrict shift, float eps, __global float* mean_update,
                                __global float* variance_update, __global const StepState* state,
                                uint sample_pieces, int stream, float rate, float gain,
                                __global Piece* restrict joined EACH_PART(PART_PARAMETERS)) {
  const Span own = own_span(rows, span);
  const uint piece = own_piece(), first = own.first + own_line(), end = own.end;
  if (piece >= pieces) return;
  __global const Piece* column = x + piece;
  uint row_pieces = pieces;
  EACH_PART(TAKE_PART)
  Affine affine = {(float8)(0), (float8)(1), (float8)(0)};
  if (NORMALIZE) {
    const Statistics statistics = own_statistics(moments, eps, own.sample, pieces);
    affine = (Affine){statistics.mean, from_floats(scale[piece]) * statistics.spread_inverse, from_floats(shift[piece])};
    if (mean_update && first == 0) {
      record_statistics((__global const float*)moments, mean_update, variance_update, pieces, state->live);
    }
  }
  for (uint row = first; row < end; row += BATCH * LINES) {
    Piece inputs[BATCH], addends[BATCH];
    UNROLLED for (int i = 0; i < BATCH; ++i) {
      const uint loaded_row = min(row + i * LINES, end - 1), at = loaded_row * pieces + piece;
      if (!POOL) inputs[i] = JOINS ? column[loaded_row * row_pieces] : x[at];
      if (ADD_BEFORE || ADD_AFTER) addends[i] = addend[at];
    }
    UNROLLED for (int i = 0; i < BATCH; ++i) {
      if (row + i * LINES >= end) continue;
      const uint at = (row + i * LINES) * pieces + piece;
#if POOL == POOL_MAX
      float8 value = pick_piece(x, choice, NORMALIZE ? sign(affine.factor) : (float8)(1), row + i * LINES, pieces);
      if (WRITE_PICKED) picked[at] = to_piece(value);
      value = normalized(value, &affine);
#elif POOL == POOL_AVERAGE
      float8 value = average_piece(x, &affine, row + i * LINES, pieces);
#else
      if (STORE_JOINED) joined[at] = inputs[i];
      float8 value = normalized(from_piece(inputs[i]), &affine);
#endif
      if (ADD_BEFORE) value += from_piece(addends[i]);
      if (WRITE_MASK) mask[at] = mask_of_chunk(ACTIVATION, value);
      if (ACTIVATION >= 0) value = activate_chunk(ACTIVATION, value);
      if (DROPOUT) value = dropped_out(value, at, sample_pieces, stream, rate, gain, state);
      if (ADD_AFTER) value += from_piece(addends[i]);
      y[at] = to_piece(value);
    }
  }
}
