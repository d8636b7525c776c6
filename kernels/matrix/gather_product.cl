// The forward pass and the data gradient on tensor cores, for any window: each step gathers its own pixels.
// A work-group keeps one tile of columns and takes every slots-th tile of rows. Its loads run on into the next tile
// while it stores this one.
#include "common/step_state.cl"
#include "matrix/tile.cl"
#include "matrix/gather_operands.cl"
#include "matrix/epilogue.cl"
#include "matrix/tile_statistics.cl"

#define A_PASSES PASSES(ROWS)

// The next step to load, which runs ahead of the product across phases and tiles.
typedef struct {
  uint tile, phase, step;
  int pixel[A_PASSES];  // of tap (0, 0)
  uint inside[A_PASSES];
} Cursor;

INLINE void locate_rows(Cursor* cursor) {
  const Phase phase = phase_at(cursor->phase);
  UNROLLED for (int pass = 0; pass < A_PASSES; ++pass) {
    const uint row = cursor->tile * ROWS + own_line(pass);
    uint inside = 0x10001;
    if (POINTWISE && !POOLED) {
      cursor->pixel[pass] = row;
    } else {
      const int y = grid_y(row) * (BACKWARD ? 1 : STRIDE_H) + phase.origin_y;
      const int x = grid_x(row) * (BACKWARD ? 1 : STRIDE_W) + phase.origin_x;
      cursor->pixel[pass] = (row / (GRID_H * GRID_W) * SOURCE_H + y) * SOURCE_W + x;
      inside = taps_inside(y, x);
    }
    cursor->inside[pass] = row < GRID_ROWS ? inside : 0;
  }
}

INLINE Source image_source(int pixel, uint inside, const Depth depth) {
  const int from_first_tap = source_offset(depth.r * TAP_STEP_H * SOURCE_W + depth.s * TAP_STEP_W, depth.channel);
  return (Source){pixel * source_pitch(depth.channel) + from_first_tap,
                  depth.valid && has_tap(inside, depth.r, depth.s) && in_source(tile_column(), depth.channel)};
}

INLINE void load_step(Cursor* cursor, Shared stage, Image image, __global const ushort* weight, uint first_column,
                      uint tile_stride) {
  if (cursor->tile >= ROW_TILES) return;
  const Phase phase = phase_at(cursor->phase);
  __global const ushort* source = source_part(image, depth_at(phase, cursor->step, own_chunk() * 8).channel);
  UNROLLED for (int pass = 0; pass < A_PASSES; ++pass) {
    LOAD_CHUNK(own_place(stage, pass), source, SOURCE_C, THROUGH_L1,
               image_source(cursor->pixel[pass], cursor->inside[pass],
                            depth_at(phase, cursor->step, own_chunk() * 8 + lane)))
  }
  load_weights(stage + A_BYTES, weight, phase, cursor->step, first_column);
  if (++cursor->step < phase.steps) return;
  cursor->step = 0;
  cursor->phase = (cursor->phase + 1) % PHASES;
  if (cursor->phase == 0) cursor->tile += tile_stride;
  locate_rows(cursor);
}

TILE_KERNEL gather_product(PRODUCT_PARAMETERS) {
  DECLARE_LOCAL(stages, STAGES * STAGE_BYTES);
  const uint slot = (uint)get_group_id(0) / COLUMN_TILES, slots = (uint)get_num_groups(0) / COLUMN_TILES;
  const uint first_column = tile_column();
  const Image image = {source + band_start(first_column), second_part};
  Epilogue epilogue = EPILOGUE_OF_PARAMETERS(first_column);

  Cursor cursor = {slot, 0, 0};
  locate_rows(&cursor);
  _Pragma("unroll 1") for (int stage = 0; stage < AHEAD; ++stage) {
    load_step(&cursor, stages + stage * STAGE_BYTES, image, weight, first_column, slots);
    COMMIT_COPIES();
  }

  uint stage = STAGES - 1;
  for (uint tile = slot; tile < ROW_TILES; tile += slots) {
    _Pragma("unroll 1") for (uint phase = 0; phase < PHASES; ++phase) {
      Sums sums;
      start_tile(&epilogue, &sums, tile);
      prefetch_operands(&epilogue, tile, phase);
      int steps_left = phase_at(phase).steps;
      _Pragma("unroll 1") do {
        stage = next_stage(stage, 1);
        RUN_STEP(&sums, stages, stage, load_step(&cursor, free_stage, image, weight, first_column, slots))
      } while (--steps_left > 0);
      finish_products(&sums);
      barrier(CLK_LOCAL_MEM_FENCE);
      finish_tile(&epilogue, &sums, stages + stage * STAGE_BYTES, tile, phase);
    }
  }
  if (STATISTICS) store_statistics(&epilogue, stages, slot, slots, STATISTICS_ARGUMENTS);
}
