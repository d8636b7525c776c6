// The bf16 product core. AMX and AVX-512 BF16 both multiply pairs of bf16, each pair in 32 bits, into f32 sums.
// A step adds 32 x 32 times 32 x 32 values, from two squares of 2 KiB:
//
//   a: [32 rows][16 pairs along the depth]       b: [2 halves][16 pairs along the depth][16 columns]
//
// AMX does it as 2 x 2 of its tiles. The includer says where `b` lies, as B_SPACE, and defines FETCHED.
#ifndef CPU_PAIR_TILE
#define CPU_PAIR_TILE
#include "cpu/axis.cl"

#define SIDE 32
#define SQUARE 32  // vectors of 16 pairs

#define FETCH_AHEAD(ahead) \
  UNROLL for (int line = 0; line < FETCHED; ++line, ahead += sizeof(uint16)) FETCH_FOR_LATER(ahead)

#if AMX
#include "cpu/amx.cl"

// `sums` has 32 rows, `pitch` vectors apart. Step s uses a's square s, and b's square `b_squares[s]`.
// Each step fetches FETCHED lines from `ahead` on.
APART void multiply_pairs(vec* sums, int pitch, int rows, const uint16* a, B_SPACE const uint16* b,
                          const int* b_squares, int steps, size_t ahead) {
  DECLARE_TILES;
  vec* lower = sums + 16 * pitch;
  LOAD_TILE(0, sums, pitch);
  LOAD_TILE(1, sums + 1, pitch);
  LOAD_TILE(2, lower, pitch);
  LOAD_TILE(3, lower + 1, pitch);
  for (int step = 0; step < steps; ++step, a += SQUARE) {
    B_SPACE const uint16* square = b + b_squares[step] * SQUARE;
    LOAD_TILE(4, a, 1);
    LOAD_TILE(6, square, 1);
    MULTIPLY_TILES(0, 4, 6);
    LOAD_TILE(7, square + 16, 1);
    MULTIPLY_TILES(1, 4, 7);
    LOAD_TILE(5, a + 16, 1);
    MULTIPLY_TILES(2, 5, 6);
    MULTIPLY_TILES(3, 5, 7);
    FETCH_AHEAD(ahead);
  }
  STORE_TILE(0, sums, pitch);
  STORE_TILE(1, sums + 1, pitch);
  STORE_TILE(2, lower, pitch);
  STORE_TILE(3, lower + 1, pitch);
}
#else
#define BAND 8  // rows whose sums are in registers at once

INLINE void begin_products(void) {}
INLINE void end_products(void) {}

// The compiler takes the instruction in assembly even where it builds for an older CPU, as Debian's PoCL does.
APART void multiply_pairs(vec* sums, int pitch, int rows, const uint16* a, B_SPACE const uint16* b,
                          const int* b_squares, int steps, size_t ahead) {
  for (int top = 0; top < min(rows, SIDE); top += BAND, sums += BAND * pitch) {
    vec band[BAND][2];
    UNROLL for (int i = 0; i < BAND; ++i) UNROLL for (int j = 0; j < 2; ++j) band[i][j] = sums[i * pitch + j];
    for (int step = 0; step < steps; ++step) {
      if (top == 0) FETCH_AHEAD(ahead);
      const uint* pairs = (const uint*)(a + step * SQUARE + top);
      B_SPACE const uint16* square = b + b_squares[step] * SQUARE;
      for (long k = 0; k < 16; ++k) {
        UNROLL for (int i = 0; i < BAND; ++i) UNROLL for (int j = 0; j < 2; ++j) __asm__(
            "vdpbf16ps %2, %1, %0" : "+v"(band[i][j]) : "v"((uint16)pairs[16 * i + k]), "v"(square[16 * j + k]));
      }
    }
    UNROLL for (int i = 0; i < BAND; ++i) UNROLL for (int j = 0; j < 2; ++j) sums[i * pitch + j] = band[i][j];
  }
}
#endif

typedef struct __attribute__((packed)) {
  uint16 value;
} UnalignedPairs;

typedef union {
  uint16 pairs;
  ushort16 halves[2];
  ushort values[SIDE];
} Line;

APART void load_line_end(Line* to, global const storage* from, int count) {
  for (int i = 0; i < SIDE; ++i) to->values[i] = i < count ? from[i] : 0;
}

// The corners of 32 pixels' windows, by vectors.
typedef struct {
  union {
    int16 all[2];
    int each[SIDE];
  } y, x, offset;
  int last_offset;  // the largest
} Corners;

INLINE void set_corner(Corners* corners, int i, Corner corner) {
  corners->y.each[i] = corner.y, corners->x.each[i] = corner.x, corners->offset.each[i] = corner.offset;
  corners->last_offset = i == 0 ? corner.offset : max(corners->last_offset, corner.offset);
}

// A tensor of `size` values, of which a window reads a run at each tap.
typedef struct {
  global const storage* values;
  Axis y, x;
  int pitch, run, size;
} Source;

// Where 32 pixels have one slice of one tap. A pixel in the padding reads the tensor's start, and keeps none of it.
typedef struct {
  union {
    int16 all[2];
    uint each[SIDE];
  } offset, kept;
  uint16 mask;  // of the values within the run
  int count;
  bool is_safe;  // whole lines can be read
} Slice;

// `step` counts [y][x] of the window, and then slices of 32 along the run.
INLINE void aim_at_slice(Slice* slice, const Source* source, const Corners* corners, Cursor step) {
  const Axis *y = &source->y, *x = &source->x;
  const int r = step.sample, s = step.y, offset = tap_offset(y, x, source->pitch, r, s) + step.x * SIDE;
  UNROLL for (int j = 0; j < 2; ++j) {
    slice->kept.all[j] = (as_uint16(corners->y.all[j] + r * y->step) < (uint)y->source_size) &
                         (as_uint16(corners->x.all[j] + s * x->step) < (uint)x->source_size);
    slice->offset.all[j] = (corners->offset.all[j] + offset) & slice->kept.all[j];
  }
  const int16 first = (int16)(0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30);
  slice->count = source->run - step.x * SIDE;
  slice->mask = (as_uint16(first < slice->count) & 0xffff) | (as_uint16(first + 1 < slice->count) & 0xffff0000);
  slice->is_safe = slice->count >= SIDE || max(corners->last_offset + offset, 0) + SIDE <= source->size;
}

// Pixel i's values, and then zeros. `is_safe` is the slice's, as a constant.
INLINE Line load_line(global const storage* values, const Slice* slice, int i, bool is_safe) {
  global const storage* from = values + slice->offset.each[i];
  Line line, end;
  if (!is_safe) load_line_end(&end, from, slice->kept.each[i] ? slice->count : 0);
  line.pairs = is_safe ? ((global const UnalignedPairs*)from)->value & slice->mask & slice->kept.each[i] : end.pairs;
  return line;
}

// The last row of the window is the first to reach a pixel, so it asks for those that lie `pixels` further on.
INLINE void fetch_after_slice(const Source* source, const Slice* slice, Cursor step, int pixels) {
  if (step.sample != (source->y.step > 0 ? source->y.taps - 1 : 0) || step.y != 0) return;
  global const storage* later = source->values + (long)pixels * source->x.stride * source->y.stride * source->pitch;
  for (int i = 0; i < SIDE; ++i) FETCH_FOR_LATER(later + slice->offset.each[i]);
}

#endif
