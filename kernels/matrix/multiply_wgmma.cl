// Hopper's asynchronous warpgroup product, which reads B from local memory, and A from there or from registers.
// The //HOPPER marks carry it through a compiler that targets sm_90; see ProgramSource::retarget_to_sm90a.
// The host defines WGMMA_INSTRUCTION and WGMMA_SUMS, since they name each of PRODUCT_COLUMNS / 2 registers.

// Bits 0-13: the address / 16. 16-29: between panels. 32-45: between groups of 8 lines. 62: the 128-byte swizzle.
INLINE ulong describe_operand(Shared start, bool transposed) {
  const uint low = (shared_address(start) & 0x3ffff) >> 4 | (transposed ? PANEL_BYTES >> 4 : 1) << 16;
  return upsample((uint)(8 * LINE_BYTES >> 4 | 1 << 30), low);
}

// How far a descriptor moves for 16 values of depth.
#define DEPTH_STRIDE(transposed) ((transposed ? 16 * LINE_BYTES : 32) >> 4)

INLINE void publish_loads(void) { __asm__ volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

#define START_PRODUCTS() __asm__ volatile("//HOPPER wgmma.fence.sync.aligned;" ::: "memory")
#define COMMIT_PRODUCTS() __asm__ volatile("//HOPPER wgmma.commit_group.sync.aligned;" ::: "memory")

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

#define AWAIT_PRODUCTS(pending) __asm__ volatile("//HOPPER wgmma.wait_group.sync.aligned %0;" ::"n"(pending) : "memory")

INLINE void finish_products(Sums* sums) {
  AWAIT_PRODUCTS(0);
  // Keeps the compiler from reading a sum before the wait.
  UNROLLED for (int block = 0; block < BLOCKS; ++block) {
    UNROLLED for (int i = 0; i < COLUMNS / 2; ++i) __asm__ volatile("" : "+f"(sums->values[block][i])::"memory");
  }
}
