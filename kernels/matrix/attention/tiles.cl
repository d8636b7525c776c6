// What the attention kernels share. WARP_GROUPS work-groups serve one head of one sequence. Each warp owns 16 tokens,
// whose rows it keeps in registers, and meets all the sequence's tokens, which pass through two stages of local memory.
// A stage is a tile of TILE tokens from each of two tensors.
#define ITEMS (WARPS * 32)
#define CHANNELS (HEADS * DEPTH)
#define DEPTH_BLOCKS ((DEPTH + 15) / 16)
#define ROW_BYTES (DEPTH_BLOCKS * 32 + 16)  // the padding spreads rows over the banks
#define ROW_RUNS (DEPTH_BLOCKS * 16 / RUN)
#define TILE_BYTES (TILE * (WGMMA ? 128 : ROW_BYTES))
#define NOTE_BYTES (WGMMA ? 1024 : TILE * 8)  // a float2 for each token; wgmma's tiles start at multiples of 1024
#define STAGE_BYTES (2 * TILE_BYTES + NOTE_BYTES)
#define TILES ((TOKENS + TILE - 1) / TILE)
#define PADDED_TOKENS ((TOKENS + 15) / 16 * 16)
#define USED_BYTES (2 * STAGE_BYTES)
#define ATTENTION_KERNEL __kernel __attribute__((reqd_work_group_size(ITEMS, 1, 1))) void
#define FOR_BLOCKS(b, columns) UNROLLED for (uint b = 0; b * 16 < (columns); ++b)

#include "matrix/blocks.cl"

// The products, on so many `tokens` of a tile from `first`:
//   compare       gives their products with the own rows, as a row of blocks
//   accumulate    adds them, weighted by such a row, to each own row
// Results may be read only after await_blocks.
#if WGMMA
#include "matrix/attention/by_warpgroups.cl"
#else
#include "matrix/attention/by_warps.cl"
#endif

// A run is the RUN values that one aligned access moves.
#if RUN == 8
typedef uint4 Run;
#elif RUN == 4
typedef uint2 Run;
#else
typedef uint Run;
#endif

INLINE uint head_index(void) { return (uint)get_group_id(0) / WARP_GROUPS; }  // among those of all sequences
INLINE uint first_own_token(void) { return ((uint)get_group_id(0) % WARP_GROUPS * WARPS + item() / 32) * 16; }
INLINE uint own_token(uint lower) { return first_own_token() + lower * 8 + lane() / 4; }

// Where this head starts in a tensor whose tokens are `stride` values apart.
INLINE size_t head_start(uint stride) {
  return (size_t)(head_index() / HEADS) * (TOKENS * stride) + head_index() % HEADS * DEPTH;
}

INLINE float8 by_row(float2 rows) { return (float8)(rows.xxyy, rows.xxyy); }
INLINE float2 row_sums(float8 block) { return block.s02 + block.s13 + block.s46 + block.s57; }
INLINE float2 row_maxima(float8 block) { return fmax(fmax(block.s02, block.s13), fmax(block.s46, block.s57)); }

// Four neighbouring items share each row.
INLINE float2 whole_row_sums(Shared memory, float2 sums) {
  sums += from_neighbour(memory, sums, 1);
  return sums + from_neighbour(memory, sums, 2);
}

INLINE float2 whole_row_maxima(Shared memory, float2 maxima) {
  maxima = fmax(maxima, from_neighbour(memory, maxima, 1));
  return fmax(maxima, from_neighbour(memory, maxima, 2));
}

// Among the 8 values of depth from `first`.
INLINE bool has_own_pair(uint first) { return first + 8 <= DEPTH || first + lane() % 4 * 2 < DEPTH; }

// Rows past the last token repeat it.
INLINE void load_own_rows(uint4* own, __global const ushort* from, uint stride) {
  __global const uint* upper = (__global const uint*)(from + min(own_token(0), TOKENS - 1u) * stride) + lane() % 4;
  __global const uint* lower = (__global const uint*)(from + min(own_token(1), TOKENS - 1u) * stride) + lane() % 4;
  UNROLLED for (uint d = 0; d < DEPTH_BLOCKS; ++d) {
    own[d] = 0;
    if (has_own_pair(d * 16)) own[d].lo = (uint2)(upper[d * 8], lower[d * 8]);
    if (has_own_pair(d * 16 + 8)) own[d].hi = (uint2)(upper[d * 8 + 4], lower[d * 8 + 4]);
  }
}

// The rows pass through the stages, so that stores are as wide as can be.
INLINE void store_own_rows(Shared memory, const float8* sums, float2 factors, __global ushort* to, uint stride) {
  const Shared staged = memory + item() / 32 * 16 * ROW_BYTES;
  barrier(CLK_LOCAL_MEM_FENCE);
  UNROLLED for (uint d = 0; d < DEPTH_BLOCKS; ++d) {
    const uint4 packed = pack_chunk(sums[d] * by_row(factors));
    __local uint* upper = (__local uint*)(staged + lane() / 4 * ROW_BYTES) + d * 8 + lane() % 4;
    __local uint* lower = upper + 8 * ROW_BYTES / 4;
    upper[0] = packed.x, lower[0] = packed.y, upper[4] = packed.z, lower[4] = packed.w;
  }
  sync_warp();
  UNROLLED for (uint first = 0; first < 16 * ROW_RUNS; first += 32) {
    const uint row = (first + lane()) / ROW_RUNS, depth = (first + lane()) % ROW_RUNS * RUN;
    const uint token = first_own_token() + row;
    if (token >= TOKENS || depth >= DEPTH) continue;
    *(__global Run*)(to + token * stride + depth) = *(__local Run*)(staged + row * ROW_BYTES + depth * 2);
  }
}

// The tokens that the own ones meet, `sweeps` times over. `notes` is optional, and has PADDED_TOKENS entries.
typedef struct {
  Shared memory;
  __global const ushort *first, *second;
  uint first_stride, second_stride;
  __global const float2* notes;
  uint sweeps, loaded;
} Tiles;

// What lies past the last token or the depth is zero.
INLINE void load_tile(Shared to, __global const ushort* from, uint stride, uint first_token) {
  const uint chunks = DEPTH_BLOCKS * 2, rows_at_once = ITEMS / chunks, chunk = item() % chunks;
  UNROLLED for (uint first = 0; first < TILE; first += rows_at_once) {
    const uint row = first + item() / chunks, token = first_token + row;
    if (row >= TILE || item() >= rows_at_once * chunks) continue;
    UNROLLED for (uint within = 0; within < 8; within += RUN) {
      const uint depth = chunk * 8 + within;
      const bool valid = token < TOKENS && depth < DEPTH;
      __global const ushort* run = from + (valid ? token * stride + depth : 0);
      if (RUN == 8) copy_chunk(chunk_place(to, row, chunk), run, valid, false);
      if (RUN < 8) copy_values(chunk_place(to, row, chunk) + within * 2, run, valid, RUN);
    }
  }
}

INLINE void load_next_stage(Tiles* tiles) {
  const uint first_token = tiles->loaded % TILES * TILE, noted = first_token + item() * 2;
  const Shared stage = tiles->memory + tiles->loaded % 2 * STAGE_BYTES;
  if (tiles->loaded++ >= tiles->sweeps * TILES) return;
  load_tile(stage, tiles->first, tiles->first_stride, first_token);
  load_tile(stage + TILE_BYTES, tiles->second, tiles->second_stride, first_token);
  if (HAS_NOTES && item() < TILE / 2 && noted < PADDED_TOKENS) {
    copy_chunk(stage + 2 * TILE_BYTES + item() * 16, (__global const ushort*)(tiles->notes + noted), true, false);
  }
  COMMIT_COPIES();
}

INLINE Shared await_stage(Tiles* tiles) {
  AWAIT_COPIES(0);
  publish_loads();
  barrier(CLK_LOCAL_MEM_FENCE);
  load_next_stage(tiles);
  return tiles->memory + tiles->loaded % 2 * STAGE_BYTES;
}

// Runs `work` for each tile, with its `stage` and its `count` of tokens, which is a constant. A warp with no token of
// its own only helps to load, unless the emulation's barriers or its warpgroup's products need it.
#define SWEEP(tiles, work)                                                \
  _Pragma("unroll 1") for (uint tile = 0; tile < TOKENS / TILE; ++tile) { \
    VISIT(tiles, TILE, work)                                              \
  }                                                                       \
  if (TOKENS % TILE != 0) VISIT(tiles, TOKENS % TILE, work)
#define VISIT(tiles, tokens, work)                             \
  {                                                            \
    const Shared stage = await_stage(&tiles);                  \
    const uint count = tokens;                                 \
    if (EMULATED || WGMMA || first_own_token() < TOKENS) work; \
  }
