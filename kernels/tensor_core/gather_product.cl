// The forward pass and the data gradient on tensor cores.
// A work-group keeps one tile of columns and takes every slots-th tile of rows. Its loads run on into the next tile
// while it stores this one.
#include "common/step_state.cl"
#include "tensor_core/tile.cl"
#include "tensor_core/gather_operands.cl"
#include "tensor_core/epilogue.cl"

TILE_KERNEL gather_product(__global const ushort* restrict source, __global const ushort* restrict weight,
                           __global ushort* restrict result, __global const float* restrict bias,
                           __global const ushort* restrict addend, __global uchar* restrict mask,
                           __global uchar8* restrict choice,
                           __global const ushort* restrict normalized_input, __global float* restrict partial,
                           __global const StepState* restrict state) {
  DECLARE_STAGES(stages);
  const uint slot = (uint)get_group_id(0) / COLUMN_TILES, slots = (uint)get_num_groups(0) / COLUMN_TILES;
  const uint first_column = (uint)get_group_id(0) % COLUMN_TILES * COLUMNS;
  Epilogue epilogue = {result, bias, addend, mask, choice, normalized_input, first_column, 0, (float8)(0), (float8)(0)};
  if (STATISTICS) epilogue.live_pixels = state->live * RESULT_H * RESULT_W;

  Cursor cursor = {slot, 0, 0};
  locate_rows(&cursor);
  _Pragma("unroll 1") for (int stage = 0; stage < AHEAD; ++stage) {
    load_step(&cursor, stages + stage * STAGE_BYTES, source, weight, first_column, slots);
    COMMIT_COPIES();
  }

  uint stage = STAGES - 1;
  for (uint tile = slot; tile < ROW_TILES; tile += slots) {
    _Pragma("unroll 1") for (uint phase = 0; phase < PHASES; ++phase) {
      Sums sums;
      clear(&sums);
      prefetch_operands(&epilogue, tile, phase);
      int steps_left = phase_at(phase).steps;
      _Pragma("unroll 1") do {
        stage = next_stage(stage, 1);
        RUN_STEP(&sums, stages, stage, load_step(&cursor, free_stage, source, weight, first_column, slots))
      } while (--steps_left > 0);
      finish_products(&sums);
      barrier(CLK_LOCAL_MEM_FENCE);
      finish_tile(&epilogue, &sums, stages + stage * STAGE_BYTES, tile, phase);
    }
  }
  if (STATISTICS) store_statistics(&epilogue, stages, partial + slot * 2 * RESULT_C);
}
