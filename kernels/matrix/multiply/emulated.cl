// The product as the tensor cores define it, in standard OpenCL C. It exists for tests.

INLINE float operand_at(Shared operand, bool transposed, uint across, uint depth) {
  const uint offset = transposed ? across / 64 * PANEL_BYTES + chunk_offset(depth, across % 64 / 8) + across % 8 * 2
                                 : chunk_offset(across, depth / 8) + depth % 8 * 2;
  return to_real(*(__local ushort*)(operand + offset));
}

INLINE void multiply(Sums* sums, Shared stage) {
  for (int i = 0; i < BLOCKS * PRODUCT_COLUMNS / 2; ++i) {
    const int block = i / (PRODUCT_COLUMNS / 2), index = i % (PRODUCT_COLUMNS / 2);
    const uint row = sum_row(block, index / 2 % 2), column = sum_column(index / 4) + index % 2;
    for (int depth = 0; depth < DEPTH; ++depth) {
      sums->values[block][slice_column(depth / 16) / 2 + index] +=
          operand_at(stage, A_TRANSPOSED, row, depth) * operand_at(stage + A_BYTES, B_TRANSPOSED, column, depth);
    }
  }
}

// No item can read another's registers, so each names both chunks of all 16 lines, and keeps the whole of its two rows.
typedef struct {
  float rows[2][16];
} Fragment;

#define NAMED_LINES 32
INLINE uint named_line(int i) { return i % 16; }
INLINE uint named_chunk(int i) { return i / 16; }

INLINE Fragment load_fragment(Shared memory, const uint* places) {
  Fragment fragment;
  for (uint i = 0; i < 32; ++i) {
    const uint row = i / 16 * 8 + item() % 32 / 4, depth = i % 16;
    const uint within = A_TRANSPOSED ? row : depth;
    const Shared chunk = memory + places[within / 8 * 16 + (A_TRANSPOSED ? depth : row)];
    fragment.rows[i / 16][depth] = to_real(((__local ushort*)chunk)[within % 8]);
  }
  return fragment;
}

INLINE void multiply_fragment(float* sums, Fragment a, Shared b, int slice) {
  for (int i = 0; i < PRODUCT_COLUMNS / 2; ++i) {
    for (int depth = 0; depth < 16; ++depth) {
      sums[i] += a.rows[i / 2 % 2][depth] * operand_at(b, B_TRANSPOSED, sum_column(i / 4) + i % 2, slice * 16 + depth);
    }
  }
}

#define START_PRODUCTS()
#define COMMIT_PRODUCTS()
INLINE void publish_loads(void) {}
#define AWAIT_PRODUCTS(pending)
INLINE void finish_products(Sums* sums) {}
