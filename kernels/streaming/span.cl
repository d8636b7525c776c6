// How the streaming kernels cut a tensor of [rows][pieces]. A work-group is LINES x LANES items and takes `span`
// rows of LANES pieces. An item keeps one piece position, so its channels' constants and sums stay in registers, and
// it loads BATCH rows before it uses any, to keep enough reads in flight.
// Under BY_SAMPLE, `rows` counts those of one sample, and no span has two. GROUP_C is the channels of a norm's group.
#include "common/step_state.cl"
#include "streaming/pieces.cl"

#define STREAMING_KERNEL __kernel __attribute__((reqd_work_group_size(LINES * LANES, 1, 1))) void

INLINE uint own_line(void) { return (uint)get_local_id(0) / LANES; }
INLINE uint own_piece(void) { return (uint)get_group_id(0) * LANES + (uint)get_local_id(0) % LANES; }

// Under DESCENDING the last rows go first: the kernel before wrote them last, so they are still in the cache.
INLINE uint span_index(void) { return DESCENDING ? get_num_groups(1) - 1 - get_group_id(1) : get_group_id(1); }

typedef struct {
  uint first, end, sample;
} Span;

INLINE Span own_span(uint rows, uint span) {
  const uint spans = (rows + span - 1) / span, sample = BY_SAMPLE ? span_index() / spans : 0;
  const uint first = (span_index() - sample * spans) * span;
  return (Span){sample * rows + first, sample * rows + min(first + span, rows), sample};
}

// Beside a pool with a stride of 2, a row stands for a square of SIDE x SIDE pixels of the pool's input. Which taps
// meet each of them is then known to the compiler, and they share their loads.
#define ROW_PIXELS (SIDE * SIDE)
#define BATCH_PIXELS (BATCH * ROW_PIXELS)

INLINE uint row_of_load(uint first_row, int load) { return first_row + load / ROW_PIXELS * LINES; }

// A pool's arithmetic leaves too few loads in flight, so an item first asks the cache for so many of its rows. In most
// spans it has no more.
#define PREFETCHED_ROWS 2

#if SIDE > 1
#define ROWS_DOWN ((IN_H + SIDE - 1) / SIDE)
#define ROWS_ACROSS ((IN_W + SIDE - 1) / SIDE)

INLINE uint y_of(uint row, int i) { return row / ROWS_ACROSS % ROWS_DOWN * SIDE + i / SIDE; }
INLINE uint x_of(uint row, int i) { return row % ROWS_ACROSS * SIDE + i % SIDE; }

INLINE bool has_pixel(uint row, int i) {
  return (IN_H % SIDE == 0 || y_of(row, i) < IN_H) && (IN_W % SIDE == 0 || x_of(row, i) < IN_W);
}

// A pixel outside the image is replaced by the square's first.
INLINE uint pixel_of(uint row, int i) {
  const uint first = (row / (ROWS_DOWN * ROWS_ACROSS) * IN_H + y_of(row, 0)) * IN_W + x_of(row, 0);
  return first + (has_pixel(row, i) ? i / SIDE * IN_W + i % SIDE : 0);
}
#else
INLINE bool has_pixel(uint row, int i) { return true; }
INLINE uint pixel_of(uint row, int i) { return row; }
#endif

#if GROUP_C
INLINE uint own_group(uint lane) {
  return GROUP_C % WIDTH == 0 ? own_piece() / max(GROUP_C / WIDTH, 1) : (own_piece() * WIDTH + lane % WIDTH) / GROUP_C;
}

// For each channel of the item's piece, one of its group's two values in table[samples][groups][2].
INLINE float8 group_values(__global const Floats* table, uint sample, uint pieces, uint which) {
  __global const float* of_sample = (__global const float*)table + sample * (pieces * WIDTH / GROUP_C) * 2 + which;
#define GROUP_VALUE(i) of_sample[own_group(i) * 2]
  return (float8)(EACH_LANE(GROUP_VALUE));
}
#endif

typedef struct {
  float8 mean, spread_inverse;
} Statistics;

INLINE Statistics own_statistics(__global const Floats* moments, float eps, uint sample, uint pieces) {
#if GROUP_C
  return (Statistics){group_values(moments, sample, pieces, 0), rsqrt(group_values(moments, sample, pieces, 1) + eps)};
#else
  return (Statistics){from_floats(moments[own_piece()]), from_floats(rsqrt(moments[pieces + own_piece()] + eps))};
#endif
}

INLINE void record_statistics(__global const float* moments, __global float* mean_update,
                              __global float* variance_update, uint pieces, int live) {
  const float count = moments[2 * pieces * WIDTH], weight = count >= 2 ? live : 0;
  const float8 mean = LOAD_FLOATS(own_piece(), moments), variance = LOAD_FLOATS(pieces + own_piece(), moments);
  STORE_FLOATS(count >= 2 ? weight * mean : (float8)(0), own_piece(), mean_update);
  STORE_FLOATS(count >= 2 ? weight * count / (count - 1) * variance : (float8)(0), own_piece(), variance_update);
  if (own_piece() == 0) mean_update[pieces * WIDTH] = variance_update[pieces * WIDTH] = weight;
}
