// The forward pass over an input with few channels; see narrow.cl. There is a stage for every step, so the weights are
// loaded once. The next tile's slab fills while this one is multiplied.
#include "common/step_state.cl"
#include "matrix/tile.cl"
#include "matrix/gather_operands.cl"
#include "matrix/epilogue.cl"
#include "matrix/tile_statistics.cl"
#define SLAB_OUTPUT_ROWS PATCH_H
#include "matrix/narrow.cl"

#define ALL_SLAB_BYTES (2 * SLAB_BYTES)
#define LAST_SLICES ((FILTER_SIZE - 1) % DEPTH < 32 ? 2 : (FILTER_SIZE - 1) % DEPTH / 16 + 1)

typedef struct {
  uint slab, step;
} Reader;

#include "matrix/slab.cl"

INLINE uint source_place(const Reader* reader, int block, int slice, int i) {
  const uint row = warp_row(0) + named_line(i), chunk = reader->step * 8 + slice * 2;
  return reader->slab + window_place(y_in_patch(row), x_in_patch(row)) + window_place(block * 4, 0) +
         (named_chunk(i) ? depth_place(chunk + 1) : depth_place(chunk));
}

TILE_KERNEL narrow_product(PRODUCT_PARAMETERS) {
  DECLARE_LOCAL(memory, SLAB_END + STAGING_BYTES);
  const uint slot = (uint)get_group_id(0) / COLUMN_TILES, slots = (uint)get_num_groups(0) / COLUMN_TILES;
  Epilogue epilogue = EPILOGUE_OF_PARAMETERS(tile_column());

  load_patch(memory + SLAB_START, source, patch_of_tile(slot));
  _Pragma("unroll 1") for (int step = 0; step < STAGES; ++step) {
    load_weights(memory + step * STAGE_BYTES, weight, phase_at(0), step, tile_column());
  }
  COMMIT_COPIES();

  uint slab = 0;
  for (uint tile = slot; tile < ROW_TILES; tile += slots, slab = SLAB_BYTES - slab) {
    AWAIT_COPIES(0);
    publish_loads();
    barrier(CLK_LOCAL_MEM_FENCE);
    if (tile + slots < ROW_TILES) load_patch(memory + SLAB_START + SLAB_BYTES - slab, source, patch_of_tile(tile + slots));
    COMMIT_COPIES();
    prefetch_operands(&epilogue, tile, 0);
    Sums sums;
    start_tile(&epilogue, &sums, tile);
    UNROLLED for (uint step = 0; step < STAGES; ++step) {
      const Reader reader = {slab, step};
      multiply_stage(&sums, memory, &reader, step, step + 1 < STAGES ? SLICES : LAST_SLICES);
    }
    finish_products(&sums);
    finish_tile(&epilogue, &sums, memory + SLAB_END, tile, 0);
  }
  if (STATISTICS) store_statistics(&epilogue, memory, slot, slots, STATISTICS_ARGUMENTS);
}
