// The implicit GEMM: a work-group for each tile of each batch's product (portable/loaders.cl), and each split of k.
// With one split, the result leaves through the epilogue. With several, each writes its own f32 copy, SPLIT_STRIDE
// apart, and a second launch adds them in order. A weight gradient is always f32, and has no epilogue.
#include "portable/epilogue.cl"
#include "portable/tile.cl"
#include "portable/tile_moments.cl"

#define TILES_DOWN ((ROWS + TILE_ROWS - 1) / TILE_ROWS)
#define TILES_ACROSS ((COLUMNS + TILE_COLUMNS - 1) / TILE_COLUMNS)

INLINE uint split_index(void) { return (uint)get_group_id(0) / (TILES_ACROSS * BATCHES * TILES_DOWN) % SPLITS; }

// Groups that run together share rows of A, which is the larger operand, so they find it in the cache.
INLINE Tile own_tile(uint live) {
  const uint id = get_group_id(0);
  Tile tile;
  tile.batch = batch_of(id / TILES_ACROSS % BATCHES, live);
  tile.first_row = id / (TILES_ACROSS * BATCHES) % TILES_DOWN * TILE_ROWS;
  tile.first_column = id % TILES_ACROSS * TILE_COLUMNS;
  tile.first_k = split_index() * SPLIT_DEPTH;
  tile.end_k = SPLITS == 1 ? tile.batch.depth : min(tile.first_k + SPLIT_DEPTH, tile.batch.depth);
  return tile;
}

// `floats` receives the copies of a split, a weight gradient, or the partial moments.
KERNEL void tiled_product(__global const storage* restrict a, __global const storage* restrict b,
                          __global float* floats, __global float* bias_gradient, __global const StepState* state,
                          EPILOGUE_PARAMETERS) {
  __local float4 stages[2 * STAGE_FLOATS / 4];
  const Tile tile = own_tile(state->live);
  const bool sums_rows = SUMS_BIAS ? tile.first_column == 0 : false;
  float8 sums[ITEM_ROWS];
  const float row_sum = multiply_tile(sums, a, b, tile, (__local float*)stages, sums_rows);

  UNROLLED for (uint i = 0; i < ITEM_ROWS; ++i) {
    UNROLLED for (uint j = 0; j < 8; j += RUN) {
      const uint row = tile.first_row + row_in_tile(item_down(), i), column = tile.first_column + column_in_tile(j);
      const Element c = c_element(tile.batch, row, column);
      if (!c.inside || overhangs(row, ROWS, TILE_ROWS) || overhangs(column, COLUMNS, TILE_COLUMNS)) continue;
      Run* values = (Run*)&sums[i] + j / RUN;
#if SPLITS > 1 || PASS_WEIGHT_GRADIENT
      *(__global Run*)(floats + (split_index() * SPLIT_STRIDE + c.index)) = *values;
#else
      *values = finish_run(*values, c.index, tile.batch.group * COLUMNS + column, EPILOGUE_ARGUMENTS);
#endif
    }
  }

  const uint row = tile.first_row + get_local_id(0);
  if (sums_rows && get_local_id(0) < TILE_ROWS && row < ROWS) {
    // In a copy, the bias gradient follows the weights'.
    __global float* to = SPLITS == 1 ? bias_gradient : floats + split_index() * SPLIT_STRIDE + OUT_C * FILTER_SIZE;
    to[tile.batch.group * ROWS + row] = row_sum;
  }
#if TAKES_MOMENTS
  store_tile_moments(sums, tile, state->live * (OUT_H * OUT_W), (__local float*)stages, floats);
#endif
}

#if SPLITS > 1 && !PASS_WEIGHT_GRADIENT
KERNEL void finish_splits(__global const float* restrict copies, EPILOGUE_PARAMETERS) {
  const uint index = get_global_id(0) * RUN;
  if (index >= SPLIT_STRIDE) return;
  Run sum = 0;
  _Pragma("unroll 8") for (uint split = 0; split < SPLITS; ++split)
    sum += *(__global const Run*)(copies + (split * SPLIT_STRIDE + index));
  finish_run(sum, index, index % RESULT_CHANNELS, EPILOGUE_ARGUMENTS);
}
#endif
