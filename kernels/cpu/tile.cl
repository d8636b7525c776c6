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

typedef struct {
  vec sums[TILE_ROWS][VECTORS];
} Tile;

// The loops' bounds are literals, so they unroll, and the sums become registers, before any inlining.
#define EACH_SUM(height) \
  UNROLL for (int i = 0; i < TILE_ROWS; ++i) UNROLL for (int j = 0; j < VECTORS; ++j) if (i < (height))

// A macro, as `b` may be global or private. A product and a sum compile to better code than fma() or mad().
#define TILE_STEP(tile, height, rows, k, b) EACH_SUM(height) (tile).sums[i][j] += (rows)[i][k] * (b)[j]

#endif
