// The tile's product by Hopper's wgmma.
// The host defines WGMMA_INSTRUCTION and WGMMA_SUMS, since they name each of PRODUCT_COLUMNS / 2 registers.
#include "matrix/wgmma.cl"

#if SLABS

typedef uint4 Fragment;

#define NAMED_LINES 1
INLINE uint named_line(int i) { return A_TRANSPOSED ? item() % 8 + item() / 16 % 2 * 8 : item() % 16; }
INLINE uint named_chunk(int i) { return item() / (A_TRANSPOSED ? 8 : 16) % 2; }

INLINE Fragment load_fragment(Shared memory, const uint* places) {
  return load_matrices(memory + places[0], A_TRANSPOSED);
}

INLINE void multiply_fragment(float* sums, Fragment a, Shared b, int slice) {
  __asm__ volatile("//HOPPER " WGMMA_INSTRUCTION
                   : WGMMA_SUMS(sums)
                   : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w),
                     "l"(describe_operand(b, B_TRANSPOSED) + slice * DEPTH_STRIDE(B_TRANSPOSED)));
}

#else

INLINE void multiply(Sums* sums, Shared stage) {
  const ulong a = describe_operand(stage + block_row(0) * LINE_BYTES, A_TRANSPOSED);
  const ulong b = describe_operand(stage + A_BYTES, B_TRANSPOSED);
  START_PRODUCTS();
  UNROLLED for (int k = 0; k < DEPTH / 16; ++k) {
    UNROLLED for (int block = 0; block < BLOCKS; ++block) {
      __asm__ volatile("//HOPPER " WGMMA_INSTRUCTION
                       : WGMMA_SUMS(sums->values[block] + slice_column(k) / 2)
                       : "l"(a + block * (PANEL_BYTES >> 4) + k * DEPTH_STRIDE(A_TRANSPOSED)),
                         "l"(b + k * DEPTH_STRIDE(B_TRANSPOSED)));
    }
  }
  COMMIT_PRODUCTS();
}

#endif

INLINE void finish_products(Sums* sums) {
  AWAIT_PRODUCTS(0);
  // Keeps the compiler from reading a sum before the wait.
  UNROLLED for (int block = 0; block < BLOCKS; ++block) {
    UNROLLED for (int i = 0; i < COLUMNS / 2; ++i) __asm__ volatile("" : "+f"(sums->values[block][i])::"memory");
  }
}
