// The bf16 product core. AMX and AVX-512 BF16 both multiply pairs of bf16, each pair in 32 bits, into f32 sums.
// A step adds 32 x 32 times 32 x 32 values, from two squares of 2 KiB:
//
//   a: [32 rows][16 pairs along the depth]       b: [16 pairs along the depth][32 columns]
//
// AMX does it as 2 x 2 of its tiles. The includer says where `b` lies, as B_SPACE.
#ifndef CPU_PAIR_TILE
#define CPU_PAIR_TILE
#include "cpu/vector.cl"

#define SIDE 32
#define SQUARE 32  // vectors of 16 pairs

#if AMX
#include "cpu/amx.cl"

// `sums` has 32 rows, `pitch` vectors apart. Step s uses a's square s, and b's square `b_squares[s]`.
APART void multiply_pairs(vec* sums, int pitch, int rows, const uint16* a, B_SPACE const uint16* b,
                          const int* b_squares, int steps) {
  DECLARE_TILES;
  vec* lower = sums + 16 * pitch;
  LOAD_TILE(0, sums, pitch);
  LOAD_TILE(1, sums + 1, pitch);
  LOAD_TILE(2, lower, pitch);
  LOAD_TILE(3, lower + 1, pitch);
  for (int step = 0; step < steps; ++step, a += SQUARE) {
    B_SPACE const uint16* square = b + b_squares[step] * SQUARE;
    LOAD_TILE(4, a, 1);
    LOAD_TILE(6, square, 2);
    MULTIPLY_TILES(0, 4, 6);
    LOAD_TILE(7, square + 1, 2);
    MULTIPLY_TILES(1, 4, 7);
    LOAD_TILE(5, a + 16, 1);
    MULTIPLY_TILES(2, 5, 6);
    MULTIPLY_TILES(3, 5, 7);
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
                          const int* b_squares, int steps) {
  for (int top = 0; top < min(rows, SIDE); top += BAND, sums += BAND * pitch) {
    vec band[BAND][2];
    UNROLL for (int i = 0; i < BAND; ++i) UNROLL for (int j = 0; j < 2; ++j) band[i][j] = sums[i * pitch + j];
    for (int step = 0; step < steps; ++step) {
      const uint* pairs = (const uint*)(a + step * SQUARE + top);
      B_SPACE const uint16* square = b + b_squares[step] * SQUARE;
      for (long k = 0; k < 16; ++k) {
        UNROLL for (int i = 0; i < BAND; ++i) UNROLL for (int j = 0; j < 2; ++j) __asm__(
            "vdpbf16ps %2, %1, %0" : "+v"(band[i][j]) : "v"((uint16)pairs[16 * i + k]), "v"(square[2 * k + j]));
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

// The bits of a line's first `count` values.
INLINE uint16 line_mask(int count) {
  const int16 first = (int16)(0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30);
  return (as_uint16(first < count) & 0xffff) | (as_uint16(first + 1 < count) & 0xffff0000);
}

// `count` values from `at` on, and then zeros. It reads a whole line unless the tensor's `size` forbids it.
INLINE Line load_line(global const storage* tensor, int at, int size, int count, uint16 mask) {
  Line line;
  if (LIKELY(at + SIDE <= size)) {
    line.pairs = ((global const UnalignedPairs*)(tensor + at))->value & mask;
  } else {
    Line end;
    load_line_end(&end, tensor + at, count);
    line.pairs = end.pairs;
  }
  return line;
}

#endif
