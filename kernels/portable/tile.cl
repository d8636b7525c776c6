// The product of one tile, for any GPU. No warp size is assumed.
//
//                         B in local memory: [TILE_DEPTH][TILE_COLUMNS]
//                       +-------------+-------------+
//    A in local memory: | ##          | ##          |   A work-item holds ITEM_ROWS x 8 sums in registers, as blocks
//    [TILE_DEPTH]       +-------------+-------------+   of 4 x 4 spread over the tile, so that neighbours read
//    [TILE_ROWS]        | ##          | ##          |   neighbouring quads of local memory.
//                       +-------------+-------------+
//
// There are two stages of local memory. While one is multiplied, the next step's quads travel from global memory to
// registers, and are then stored in the other, so a step needs one barrier.
#include "common/lanes.cl"
#include "portable/loaders.cl"
#include "portable/runs.cl"

#define ITEMS_DOWN (TILE_ROWS / ITEM_ROWS)
#define ITEMS_ACROSS (TILE_COLUMNS / 8)
// The extra quad spreads a transposing store over all banks.
#define PITCH(size) ((size) + 4)
#define B_START (TILE_DEPTH * PITCH(TILE_ROWS))
#define STAGE_FLOATS (B_START + TILE_DEPTH * PITCH(TILE_COLUMNS))
#define QUADS(size) ((size) * TILE_DEPTH / 4)
#define QUADS_PER_ITEM(size) ((QUADS(size) + GROUP_SIZE - 1) / GROUP_SIZE)

typedef struct {
  Batch batch;
  uint first_row, first_column, first_k, end_k;
} Tile;

// Pairs of neighbours share their columns, and every second work-item its rows: GPUs merge such reads.
INLINE uint item_across(void) { return (uint)get_local_id(0) / 2 % ITEMS_ACROSS; }
INLINE uint item_down(void) { return (uint)get_local_id(0) / (2 * ITEMS_ACROSS) * 2 + (uint)get_local_id(0) % 2; }

// Where a work-item's sums lie in the tile. Runs of 8 need all its columns side by side.
INLINE uint row_in_tile(uint down, uint i) { return i / 4 * (ITEMS_DOWN * 4) + down * 4 + i % 4; }
INLINE uint column_in_tile(uint j) {
  return RUN == 8 ? item_across() * 8 + j : j / 4 * (TILE_COLUMNS / 2) + item_across() * 4 + j % 4;
}

typedef struct {
  bool is_a, along_k, whole_quads;
  uint tile_size, size;
} Operand;

#define OPERAND_A ((Operand){true, A_ALONG_K, A_WHOLE_QUADS, TILE_ROWS, ROWS})
#define OPERAND_B ((Operand){false, B_ALONG_K, B_WHOLE_QUADS, TILE_COLUMNS, COLUMNS})

// The start of a work-item's n-th quad within a step: x is its row or column, and y its k.
INLINE uint2 quad_place(Operand operand, uint n) {
  const uint quad = n * GROUP_SIZE + (uint)get_local_id(0);
  if (operand.along_k) return (uint2)(quad / (TILE_DEPTH / 4), quad % (TILE_DEPTH / 4) * 4);
  return (uint2)(quad % (operand.tile_size / 4) * 4, quad / (operand.tile_size / 4));
}

INLINE bool has_quad(Operand operand, uint n) {
  return (n + 1) * GROUP_SIZE <= QUADS(operand.tile_size) || n * GROUP_SIZE + get_local_id(0) < QUADS(operand.tile_size);
}

// Rows and columns past the edge repeat the last ones, since their sums are never stored.
INLINE Element operand_element(Operand operand, Tile tile, uint place, uint k) {
  const uint last = operand.size - (operand.whole_quads && !operand.along_k ? 4 : 1);
  if (operand.size % operand.tile_size != 0 && place > last) place = last;
  Element element = operand.is_a ? a_element(tile.batch, place, k) : b_element(tile.batch, place, k);
  element.inside &= k < tile.end_k;
  return element;
}

INLINE PackedQuad fetch_quad(Operand operand, __global const storage* memory, Tile tile, uint k, uint n) {
  const uint2 start = quad_place(operand, n) + (uint2)(operand.is_a ? tile.first_row : tile.first_column, k);
  PackedQuad quad = 0;
  if (!has_quad(operand, n)) return quad;
  if (operand.whole_quads) {
    const Element element = operand_element(operand, tile, start.x, start.y);
    if (element.inside) quad = *(__global const PackedQuad*)(memory + element.index);
    return quad;
  }
  storage parts[4];
  UNROLLED for (uint i = 0; i < 4; ++i) {
    const Element element =
        operand_element(operand, tile, start.x + (operand.along_k ? 0 : i), start.y + (operand.along_k ? i : 0));
    parts[i] = element.inside ? memory[element.index] : 0;
  }
  return join_quad(parts[0], parts[1], parts[2], parts[3]);
}

INLINE void stage_quad(Operand operand, __local float* stage, uint n, PackedQuad quad) {
  if (!has_quad(operand, n)) return;
  const uint2 start = quad_place(operand, n);
  const uint pitch = PITCH(operand.tile_size);
  const float4 values = unpack_quad(quad);
  stage += (operand.is_a ? 0 : B_START) + start.y * pitch + start.x;
  if (operand.along_k) {
    stage[0] = values.x;
    stage[pitch] = values.y;
    stage[2 * pitch] = values.z;
    stage[3 * pitch] = values.w;
  } else {
    *(__local float4*)stage = values;
  }
}

typedef struct {
  PackedQuad a[QUADS_PER_ITEM(TILE_ROWS)], b[QUADS_PER_ITEM(TILE_COLUMNS)];
} Fetched;

INLINE void fetch_step(Fetched* fetched, __global const storage* a, __global const storage* b,
                       Tile tile, uint k) {
  UNROLLED for (uint n = 0; n < QUADS_PER_ITEM(TILE_ROWS); ++n) fetched->a[n] = fetch_quad(OPERAND_A, a, tile, k, n);
  UNROLLED for (uint n = 0; n < QUADS_PER_ITEM(TILE_COLUMNS); ++n) fetched->b[n] = fetch_quad(OPERAND_B, b, tile, k, n);
}

INLINE void stage_step(const Fetched* fetched, __local float* stage) {
  UNROLLED for (uint n = 0; n < QUADS_PER_ITEM(TILE_ROWS); ++n) stage_quad(OPERAND_A, stage, n, fetched->a[n]);
  UNROLLED for (uint n = 0; n < QUADS_PER_ITEM(TILE_COLUMNS); ++n) stage_quad(OPERAND_B, stage, n, fetched->b[n]);
  barrier(CLK_LOCAL_MEM_FENCE);
}

INLINE void multiply_step(float8* sums, __local const float* stage) {
  UNROLLED for (uint k = 0; k < TILE_DEPTH; ++k) {
    __local const float* a = stage + k * PITCH(TILE_ROWS);
    __local const float* b = stage + B_START + k * PITCH(TILE_COLUMNS);
    const float8 columns =
        (float8)(*(__local const float4*)(b + column_in_tile(0)), *(__local const float4*)(b + column_in_tile(4)));
    UNROLLED for (uint i = 0; i < ITEM_ROWS; i += 4) {
      const float4 rows = *(__local const float4*)(a + row_in_tile(item_down(), i));
      sums[i] += rows.x * columns;
      sums[i + 1] += rows.y * columns;
      sums[i + 2] += rows.z * columns;
      sums[i + 3] += rows.w * columns;
    }
  }
}

// Fills `sums`. If `sums_rows`, each of the first TILE_ROWS work-items also returns the sum of one row of A.
// On return, `stages` is free for other uses.
INLINE float multiply_tile(float8* sums, __global const storage* a, __global const storage* b,
                           Tile tile, __local float* stages, bool sums_rows) {
  UNROLLED for (uint i = 0; i < ITEM_ROWS; ++i) sums[i] = 0;
  float row_sum = 0;
  Fetched fetched;
  uint k = tile.first_k, stage = 0;
  fetch_step(&fetched, a, b, tile, k);
  stage_step(&fetched, stages);
  // With this hint on a do-while loop, Rusticl aborts.
  _Pragma("unroll 1") for (bool more = true; more; more = k < tile.end_k) {
    k += TILE_DEPTH;
    fetch_step(&fetched, a, b, tile, k);
    multiply_step(sums, stages + stage);
    if (sums_rows && get_local_id(0) < TILE_ROWS) {
      UNROLLED for (uint i = 0; i < TILE_DEPTH; ++i) row_sum += stages[stage + i * PITCH(TILE_ROWS) + get_local_id(0)];
    }
    stage = STAGE_FLOATS - stage;
    stage_step(&fetched, stages + stage);
  }
  return row_sum;
}
