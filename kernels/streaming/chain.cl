// One pass over a chain of elementwise ops. core/backends/streaming/chain_code.cpp writes its parts:
//   PARAMETERS  the tensors and numbers that the ops name
//   SETUP       what is the same in all of an item's rows
//   LOADS       fills loaded[0 .. LOAD_COUNT)[i] for the piece `at`
//   BODY        the ops on those, with their stores, and their terms of sums[0 .. SUM_COUNT)
//   FINISH      stores the work-group's partial sums, and may add up one of them
#include "common/formula.cl"
#include "common/random.cl"
#include "streaming/span.cl"
#include "streaming/span_sums.cl"

INLINE float8 formula_chunk(int kind, float8 x, float a, float b) {
#define VALUE(i) value_at(kind, x.s##i, a, b)
  return (float8)(EACH_LANE(VALUE));
}

INLINE float8 formula_slopes(int kind, float8 x, float a, float b) {
#define SLOPE(i) slope_at(kind, x.s##i, a, b)
  return (float8)(EACH_LANE(SLOPE));
}

// The same draw as the reference kernel's.
INLINE bool keeps_sample(__global const StepState* state, uint sample, int stream, float rate) {
  return uniform_from(extend_key(extend_key(state->random_key, stream), state->first_sample + sample)) >= rate;
}

// For the item's channels, row `which` of a batch norm's sums divided by the count of values.
INLINE float8 mean_of_sums(__global const Floats* sums, __global const Floats* moments, uint which, uint pieces) {
  return from_floats(sums[which * pieces + own_piece()] / max(moments[2 * pieces + own_piece()], 1.0f));
}

// Loads through a view, a whole piece or a value at a time. `picked` and `value` are expressions of `sample` and of
// `e`, the element's place among the sample's `size`.
#define PICK_PIECE(into, size, picked, value)                                \
  {                                                                          \
    const uint sample = at / (size / WIDTH), e = at % (size / WIDTH) * WIDTH; \
    into = picked ? value : (Piece)(0);                                      \
  }
#define PICKED(i) values[i % WIDTH]
#define PICK_VALUES(into, size, picked, value)                                       \
  {                                                                                  \
    float values[WIDTH];                                                             \
    UNROLLED for (uint lane = 0; lane < WIDTH; ++lane) {                             \
      const uint sample = at / (size / WIDTH), e = at % (size / WIDTH) * WIDTH + lane; \
      values[lane] = picked ? value : 0;                                             \
    }                                                                                \
    into = to_piece((float8)(EACH_LANE(PICKED)));                                    \
  }

STREAMING_KERNEL stream_chain(uint rows, uint pieces, uint span, uint pixels,
                              __global const StepState* restrict state PARAMETERS) {
  const Span own = own_span(rows, span);
  const uint piece = own_piece();
#if SUM_COUNT
  DECLARE_SUMS_MEMORY;
  const uint live_rows = state->live * pixels;
  float8 sums[SUM_COUNT][2];
  UNROLLED for (int sum = 0; sum < SUM_COUNT; ++sum) sums[sum][0] = sums[sum][1] = 0;
#endif
  if (piece < pieces) {
    SETUP
    for (uint first = own.first + own_line(); first < own.end; first += BATCH * LINES) {
      Piece loaded[LOAD_COUNT ? LOAD_COUNT : 1][BATCH];
      UNROLLED for (int i = 0; i < BATCH; ++i) {
        const uint at = min(first + i * LINES, own.end - 1) * pieces + piece;
        LOADS
      }
      UNROLLED for (int i = 0; i < BATCH; ++i) {
        const uint row = first + i * LINES, at = row * pieces + piece;
        if (row >= own.end) continue;
        BODY
      }
    }
  }
  FINISH
}
