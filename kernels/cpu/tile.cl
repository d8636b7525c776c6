// The product core. A tile of sums stays in vector registers while it gains one outer product after another:
//
//                     PANEL columns
//                   +---------------+
//                   |  b[0..PANEL)  |   packed, so that one step's vectors follow the last's
//   rows[0][k] ---> +---------------+
//      ...          |     sums      |   TILE_ROWS x VECTORS registers
//   rows[5][k] ---> +---------------+
//
// The left operand is never copied: each row is a pointer into an activation, and a pass's loader aims it.
#ifndef CPU_TILE
#define CPU_TILE
#include "cpu/vector.cl"

#define PANEL (VECTORS * WIDTH)

// What the rows point at: activations, or Winograd's transforms of them.
#ifdef ROWS_OF_FLOATS
typedef float operand;
#define OPERAND(value) (value)
#else
typedef storage operand;
#define OPERAND(value) to_real(value)
#endif

typedef struct {
  vec sums[TILE_ROWS][VECTORS];
} Tile;

// The loops' bounds are literals, so they unroll, and the sums become registers, before any inlining.
#define EACH_SUM(height) \
  UNROLL for (int i = 0; i < TILE_ROWS; ++i) UNROLL for (int j = 0; j < VECTORS; ++j) if (i < (height))

// A layer's last panel may be half empty, and then only its first vectors are multiplied.
#define HALF_VECTORS (VECTORS / 2)
INLINE bool is_half_empty(int columns_left) { return columns_left <= HALF_VECTORS * WIDTH; }

// A macro, as `b` may be global or private. A product and a sum compile to better code than fma() or mad().
#define TILE_STEP(tile, height, vectors, rows, k, b) \
  EACH_SUM(height) if (j < (vectors))(tile).sums[i][j] += OPERAND((rows)[i][k]) * (b)[j]

// A depthwise convolution's step: each of a panel's `width` columns has a left operand of its own.
#define DEPTHWISE_STEP(sums, a, b, width) \
  UNROLL for (int j = 0; j < VECTORS; ++j)(sums)[j] += load_storage((a) + j * WIDTH, (width)-j * WIDTH) * (b)[j]

INLINE size_t fetching_pace(int rows) { return ceil_div(PANEL * sizeof(float), ceil_div(rows, TILE_ROWS)); }

// Multiplies `depth` steps of a panel. The tiles that share those steps each fetch their part of the next ones, `pace`
// bytes a step, so that a miss is seldom waited for.
INLINE void multiply_run(Tile* tile, int vectors, global const operand* const* rows, global const vec* b, int depth,
                         int tile_index, size_t pace) {
  size_t ahead = (size_t)(b + depth * VECTORS) + tile_index * depth * pace;
  for (long k = 0; k < depth; ++k, b += VECTORS, ahead += pace) {
    FETCH(ahead);
    TILE_STEP(*tile, TILE_ROWS, vectors, rows, k, b);
  }
}

// In a weight gradient the rows are neighbouring channels. A shorter tile still fills the multipliers, and with it
// any even count of rows is covered exactly.
#define SHORT_TILE_ROWS 4

INLINE int tile_height(int rows_left) {
  return rows_left < TILE_ROWS || rows_left == 2 * SHORT_TILE_ROWS ? SHORT_TILE_ROWS : TILE_ROWS;
}

// A `fresh` tile starts the sums.
INLINE void add_tile(const Tile* tile, int height, int live, bool fresh, global vec* sums) {
  EACH_SUM(min(height, live))
  sums[i * VECTORS + j] = fresh ? tile->sums[i][j] : sums[i * VECTORS + j] + tile->sums[i][j];
}

#endif
