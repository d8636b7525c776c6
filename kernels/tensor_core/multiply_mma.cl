// The warp-wide product of sm_80 and later, with operands brought to registers by ldmatrix.

// Four 8x8 matrices. Each item names one line of one of them: `across` is its first row or column.
INLINE uint4 load_matrices(Shared operand, bool transposed, uint across, uint depth) {
  const uint line = item() % 8;
  uint a, b, c, d;
  if (transposed) {
    const Shared from = operand + across / 64 * PANEL_BYTES + chunk_offset(depth + line, across % 64 / 8);
    __asm__ volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0,%1,%2,%3}, [%4];"
                     : "=r"(a), "=r"(b), "=r"(c), "=r"(d)
                     : "r"(shared_address(from)));
  } else {
    __asm__ volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
                     : "=r"(a), "=r"(b), "=r"(c), "=r"(d)
                     : "r"(shared_address(operand + chunk_offset(across + line, depth / 8))));
  }
  return (uint4)(a, b, c, d);
}

INLINE void multiply(Sums* sums, Shared stage) {
  const uint odd_matrix = item() / 8 % 2 * 8, late_matrix = item() / 16 % 2 * 8;
  UNROLLED for (int depth = 0; depth < DEPTH; depth += 16) {
    uint4 a[BLOCKS];
    UNROLLED for (int block = 0; block < BLOCKS; ++block) {
      a[block] = load_matrices(stage, A_TRANSPOSED, warp_row(block) + odd_matrix, depth + late_matrix);
    }
    UNROLLED for (int column = 0; column < COLUMNS; column += 16) {
      const uint4 b = load_matrices(stage + A_BYTES, B_TRANSPOSED, column + late_matrix, depth + odd_matrix);
      UNROLLED for (int block = 0; block < BLOCKS; ++block) {
        multiply_16x8x16(sums->values[block] + column / 2, a[block], b.lo);
        multiply_16x8x16(sums->values[block] + column / 2 + 4, a[block], b.hi);
      }
    }
  }
}

INLINE void publish_loads(void) {}
#define AWAIT_PRODUCTS(pending)
INLINE void finish_products(Sums* sums) {}
