// The warp-wide product of NVIDIA's sm_75 and later, with operands brought to registers by ldmatrix.

// `across` is the first row or column of the matrix that this item names a line of.
INLINE uint4 load_operand(Shared operand, bool transposed, uint across, uint depth) {
  const uint line = item() % 8;
  return load_matrices(operand + (transposed ? across / 64 * PANEL_BYTES + chunk_offset(depth + line, across % 64 / 8)
                                             : chunk_offset(across + line, depth / 8)),
                       transposed);
}

INLINE void multiply(Sums* sums, Shared stage) {
  const uint odd_matrix = item() / 8 % 2 * 8, late_matrix = item() / 16 % 2 * 8;
  UNROLLED for (int depth = 0; depth < DEPTH; depth += 16) {
    uint4 a[BLOCKS];
    UNROLLED for (int block = 0; block < BLOCKS; ++block) {
      a[block] = load_operand(stage, A_TRANSPOSED, warp_row(block) + odd_matrix, depth + late_matrix);
    }
    UNROLLED for (int column = 0; column < PRODUCT_COLUMNS; column += 16) {
      const uint4 b = load_operand(stage + A_BYTES, B_TRANSPOSED, column + late_matrix, depth + odd_matrix);
      UNROLLED for (int block = 0; block < BLOCKS; ++block) {
        float* own = sums->values[block] + (slice_column(depth / 16) + column) / 2;
        multiply_16x8x16(own, a[block], b.lo);
        multiply_16x8x16(own + 4, a[block], b.hi);
      }
    }
  }
}

INLINE void publish_loads(void) {}
#define AWAIT_PRODUCTS(pending)
INLINE void finish_products(Sums* sums) {}
