// The product as the tensor cores define it, in standard OpenCL C. It exists for tests.

INLINE float operand_at(Shared operand, bool transposed, uint across, uint depth) {
  const uint offset = transposed ? across / 64 * PANEL_BYTES + chunk_offset(depth, across % 64 / 8) + across % 8 * 2
                                 : chunk_offset(across, depth / 8) + depth % 8 * 2;
  return from_bf16(*(__local ushort*)(operand + offset));
}

INLINE void multiply(Sums* sums, Shared stage) {
  for (int i = 0; i < BLOCKS * COLUMNS / 2; ++i) {
    const int block = i / (COLUMNS / 2), index = i % (COLUMNS / 2);
    const uint row = sum_row(block, index / 2 % 2), column = sum_column(index / 4) + index % 2;
    for (int depth = 0; depth < DEPTH; ++depth) {
      sums->values[block][index] +=
          operand_at(stage, A_TRANSPOSED, row, depth) * operand_at(stage + A_BYTES, B_TRANSPOSED, column, depth);
    }
  }
}

INLINE void publish_loads(void) {}
#define AWAIT_PRODUCTS(pending)
INLINE void finish_products(Sums* sums) {}
