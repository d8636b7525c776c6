// The tiled product that all three passes share: sums[ROWS][COLUMNS] += A[ROWS][64] * B[64][COLUMNS] for each step.
//
// A work-group is WARPGROUPS x 128 items. Each warpgroup owns BLOCKS blocks of 64 rows, and each of its warps 16 rows
// of each block. Local memory is a ring of STAGES stages, each holding A and then B for one step. With one
// stage, a step loads its own operands.
// With SLABS, a stage holds only B, and A comes from a slab of the image; see slab.cl.
//
// Operands lie in the lines of lines.cl:
//   depth-major   line = row or column, and the 64 values run along the depth
//   TRANSPOSED    panels of 64 lines; line = depth, and the 64 values are one panel's rows or columns
#include "common/chunks.cl"
#include "matrix/band.cl"
#include "matrix/hardware.cl"
#include "matrix/lines.cl"
#include "matrix/parts.cl"

#define ITEMS (WARPGROUPS * 128)
#define ROWS (WARPGROUPS * BLOCKS * 64)
#define DEPTH 64
#define B_PANELS ((COLUMNS + 63) / 64)
#define A_BYTES (SLABS ? 0 : ROWS * LINE_BYTES)
#define STAGE_BYTES (A_BYTES + (B_TRANSPOSED ? B_PANELS * 64 : PRODUCT_COLUMNS) * LINE_BYTES)
// With LAG 1, one step's product is still running while the next is issued, which costs a stage of look-ahead.
#define AHEAD (STAGES - 1 - LAG)
#define TILE_KERNEL __kernel __attribute__((reqd_work_group_size(ITEMS, 1, 1))) void
#define SWAPPED_BYTES (EMULATED && WAVE ? ITEMS * 64 : 0)  // see waves.cl
#define DECLARE_LOCAL(name, bytes) __local uchar name[(bytes) + SWAPPED_BYTES] __attribute__((aligned(1024)))

INLINE uint item(void) { return get_local_id(0); }

// For an even i, values[block][i] lies at pair_row(block, i) and pair_column(i), and the next value to its right.
typedef struct {
  float values[BLOCKS][COLUMNS / 2];
} Sums;

INLINE uint block_row(int block) { return (item() / 128 * BLOCKS + block) * 64; }
INLINE uint warp_row(int block) { return block_row(block) + item() / 32 % 4 * 16; }
INLINE uint sum_row(int block, int lower) { return warp_row(block) + lower * 8 + item() % 32 / 4; }
INLINE uint sum_column(int chunk) { return chunk * 8 + item() % 4 * 2; }
#if !WAVE
INLINE uint pair_row(int block, int i) { return sum_row(block, i / 2 % 2); }
INLINE uint pair_column(int i) { return sum_column(i / 4); }
#endif

// The first of the PRODUCT_COLUMNS columns that a slice of 16 values of depth adds to; see band.cl.
INLINE int slice_column(int slice) { return slice * 16 % COLUMNS / PRODUCT_COLUMNS * PRODUCT_COLUMNS; }

INLINE void clear(Sums* sums) {
  UNROLLED for (int block = 0; block < BLOCKS; ++block) {
    UNROLLED for (int i = 0; i < COLUMNS / 2; ++i) sums->values[block][i] = 0;
  }
}

// An item loads one chunk position in every LINES_PER_PASS-th line.
#define LINES_PER_PASS (ITEMS / 8)
#define PASSES(lines) (((lines) + LINES_PER_PASS - 1) / LINES_PER_PASS)
INLINE uint own_chunk(void) { return item() % 8; }
INLINE uint own_line(int pass) { return item() / 8 + pass * LINES_PER_PASS; }
INLINE bool has_line(int pass, uint lines) { return (pass + 1) * LINES_PER_PASS <= lines || own_line(pass) < lines; }
INLINE Shared own_place(Shared operand, int pass) {
  return operand + chunk_offset(own_line(0), own_chunk()) + pass * LINES_PER_PASS * LINE_BYTES;
}

// Where a value lies in its tensor. One that is not valid counts as zero, and its place is never read.
typedef struct {
  int offset;
  bool valid;
} Source;

#define COPIED_OFFSET(from) (COPIES_ASYNCHRONOUSLY || from.valid ? from.offset : 0)

// Fills a chunk. `source` is an expression of `lane`, the value's place in the chunk. Where the tensor's channels are
// not a multiple of 8, chunks are neither aligned nor contiguous, and are gathered 4, 2 or 1 values at a time.
#define LOAD_CHUNK(to, tensor, channels, reused, source)                             \
  if ((channels) % 8 == 0) {                                                         \
    const uint lane = 0;                                                             \
    const Source from = source;                                                      \
    copy_chunk(to, tensor + COPIED_OFFSET(from), from.valid, reused);                \
  } else if ((channels) % 2 == 0) {                                                  \
    const uint width = (channels) % 4 == 0 ? 4 : 2;                                  \
    UNROLLED for (uint lane = 0; lane < 8; lane += width) {                          \
      const Source from = source;                                                    \
      copy_values(to + lane * 2, tensor + COPIED_OFFSET(from), from.valid, width);   \
    }                                                                                \
  } else {                                                                           \
    uint pairs[4] = {0, 0, 0, 0};                                                    \
    UNROLLED for (uint lane = 0; lane < 8; ++lane) {                                 \
      const Source from = source;                                                    \
      if (from.valid) pairs[lane / 2] |= (uint)tensor[from.offset] << lane % 2 * 16; \
    }                                                                                \
    *(__local uint4*)(to) = (uint4)(pairs[0], pairs[1], pairs[2], pairs[3]);         \
  }

// Each of these defines publish_loads, AWAIT_PRODUCTS, finish_products, and multiply or what slab.cl needs.
#if WAVE
#include "matrix/waves.cl"
#elif EMULATED
#include "matrix/multiply/emulated.cl"
#elif WGMMA
#include "matrix/multiply/wgmma.cl"
#else
#include "matrix/multiply/mma.cl"
#endif

INLINE uint next_stage(uint stage, uint count) { return stage + count >= STAGES ? stage + count - STAGES : stage + count; }

// One step. `load` is a statement that fills `free_stage` with the operands of the step AHEAD steps later. An
// asynchronous product starts before it and a synchronous one after it, so that the two always overlap.
#define RUN_STEP(sums, stages, stage, load)                                    \
  {                                                                            \
    AWAIT_COPIES(AHEAD - 1);                                                   \
    publish_loads();                                                           \
    barrier(CLK_LOCAL_MEM_FENCE);                                              \
    const Shared free_stage = stages + next_stage(stage, AHEAD) * STAGE_BYTES; \
    if (WGMMA) multiply(sums, stages + stage * STAGE_BYTES);                   \
    load;                                                                      \
    COMMIT_COPIES();                                                           \
    if (STAGES == 1) barrier(CLK_LOCAL_MEM_FENCE);                             \
    if (!WGMMA) multiply(sums, stages + stage * STAGE_BYTES);                  \
    AWAIT_PRODUCTS(LAG);                                                       \
  }
