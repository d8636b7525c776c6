// The product on AMD's and Intel's matrix units. WAVE items run an instruction together. Each vendor's file says what
// a lane holds, in the instruction's own terms: D[m][n] += A[m][k] * B[k][n], for 16 values of k.
//
// On all of them a lane holds one n of D. So n is a row of the tile and m is a column, which leaves an item with a run
// of neighbouring columns, as the epilogue wants. A team of items shares squares of 16 x 16 sums:
//
//                         columns 0-7   8-15                         0-3    4-7    8-11   12-15
//   32 items: rows 0-15   items 0-15   16-31       64: rows 0-15    0-15   16-31  32-47  48-63
//                                                      rows 16-31   the same items again
#define TEAM (WAVE == 64 ? 64 : 32)
#define SQUARES (TEAM / 32)  // one above the other, in each block
#define RUN (8 / SQUARES)

INLINE uint pair_row(int block, int i) {
  return block_row(block) + item() % 128 / TEAM * 16 * SQUARES + i % 8 / RUN * 16 + item() % 16;
}
INLINE uint pair_column(int i) { return i / 8 * 16 + item() % TEAM / 16 * RUN + i % RUN; }

// `across` is a row or a column of the tile.
INLINE Shared place_of(Shared operand, bool transposed, uint across, uint depth) {
  return operand + (transposed ? across / 64 * PANEL_BYTES + chunk_offset(depth, across % 64 / 8) + across % 8 * 2
                               : chunk_offset(across, depth / 8) + depth % 8 * 2);
}
INLINE uint value_at(Shared operand, bool transposed, uint across, uint depth) {
  return *(__local ushort*)place_of(operand, transposed, across, depth);
}

// Neighbouring values of depth, in pairs. `depth` is a multiple of their count.
INLINE uint load_2(Shared operand, bool transposed, uint across, uint depth) {
  if (!transposed) return *(__local uint*)place_of(operand, false, across, depth);
  return value_at(operand, true, across, depth) | value_at(operand, true, across, depth + 1) << 16;
}
INLINE uint2 load_4(Shared operand, bool transposed, uint across, uint depth) {
  if (!transposed) return *(__local uint2*)place_of(operand, false, across, depth);
  return (uint2)(load_2(operand, true, across, depth), load_2(operand, true, across, depth + 2));
}
INLINE uint4 load_8(Shared operand, bool transposed, uint across, uint depth) {
  if (!transposed) return *(__local uint4*)place_of(operand, false, across, depth);
  return (uint4)(load_4(operand, true, across, depth), load_4(operand, true, across, depth + 4));
}
INLINE uint8 load_16(Shared operand, bool transposed, uint across, uint depth) {
  return (uint8)(load_8(operand, transposed, across, depth), load_8(operand, transposed, across, depth + 8));
}

INLINE uint wave_lane(void) { return item() % WAVE; }

// Each defines the types A, B and D of what a lane holds; load_a and load_b, from the first column or row of a square;
// `multiply_add`, the instruction; and for the emulation, where the vendor's manual puts each value:
//   A_LANE(m, k), A_INDEX(m, k), B_LANE(k, n), B_INDEX(k, n), and D_M(i), D_N for the own lane's value i
#if MFMA
#include "matrix/multiply/mfma.cl"
#elif WMMA
#include "matrix/multiply/wmma.cl"
#elif WMMA_GFX12
#include "matrix/multiply/wmma_gfx12.cl"
#else
#include "matrix/multiply/xmx.cl"
#endif

#if EMULATED
// The lanes swap their registers through the local memory after the stage.
INLINE void add_product(float* sums, A a, B b, Shared stage) {
  __local A* all_a = (__local A*)(stage + STAGE_BYTES);
  __local B* all_b = (__local B*)(stage + STAGE_BYTES + ITEMS * 32);
  barrier(CLK_LOCAL_MEM_FENCE);
  all_a[item()] = a, all_b[item()] = b;
  barrier(CLK_LOCAL_MEM_FENCE);
  const uint first = item() - wave_lane();
  UNROLLED for (uint at = 0; at < RUN * 16; ++at) {
    const uint m = D_M(at / 16), n = D_N, k = at % 16;
    sums[at / 16] += to_real(((__local ushort*)(all_a + first + A_LANE(m, k)))[A_INDEX(m, k)]) *
                     to_real(((__local ushort*)(all_b + first + B_LANE(k, n)))[B_INDEX(k, n)]);
  }
}
#else
INLINE void add_product(float* sums, A a, B b, Shared stage) {
  union {
    D whole;
    float each[RUN];
  } d;
  UNROLLED for (int i = 0; i < RUN; ++i) d.each[i] = sums[i];
  d.whole = multiply_add(a, b, d.whole);
  UNROLLED for (int i = 0; i < RUN; ++i) sums[i] = d.each[i];
}
#endif

// Unrolled, a step keeps every slice's addresses in registers. Intel's compiler unrolls whatever it can count, so the
// end is multiplied by a 1 that it cannot know. A band's slices add to different sums, and must be unrolled.
#if PRODUCT_COLUMNS == COLUMNS
#define FOR_SLICES \
  _Pragma("unroll 1") for (int depth = 0; depth < DEPTH * (XMX ? (int)get_num_groups(2) : 1); depth += 16)
#else
#define FOR_SLICES UNROLLED for (int depth = 0; depth < DEPTH; depth += 16)
#endif

INLINE void multiply(Sums* sums, Shared stage) {
  FOR_SLICES {
    B rows[BLOCKS * SQUARES];
    UNROLLED for (int i = 0; i < BLOCKS * SQUARES; ++i) {
      rows[i] = load_b(stage, A_TRANSPOSED, pair_row(i / SQUARES, i % SQUARES * RUN) - item() % 16, depth);
    }
    const int first = PRODUCT_COLUMNS == COLUMNS ? 0 : slice_column(depth / 16);
    UNROLLED for (int column = 0; column < PRODUCT_COLUMNS; column += 16) {
      const A columns = load_a(stage + A_BYTES, B_TRANSPOSED, column, depth);
      UNROLLED for (int i = 0; i < BLOCKS * SQUARES; ++i) {
        add_product(sums->values[i / SQUARES] + (first + column) / 2 + i % SQUARES * RUN, columns, rows[i], stage);
      }
    }
  }
}

INLINE void publish_loads(void) {}
#define AWAIT_PRODUCTS(pending)
INLINE void finish_products(Sums* sums) {}
